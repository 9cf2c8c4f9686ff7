/* Every option: its name, whether it takes a value, and the commands that it applies to. */
#pragma once

#include "cmd/options/options.h"

enum {
	FIRST_LONG = 256,
	OPTION_BY = FIRST_LONG,
	OPTION_ALLOCATOR,
	OPTION_ARGS,
	OPTION_BUDGET,
	OPTION_CHILDREN,
	OPTION_COLOR,
	OPTION_COUNT,
	OPTION_DEALLOCATOR,
	OPTION_DURATION,
	OPTION_EXACT,
	OPTION_FIRST,
	OPTION_FOLD,
	OPTION_FORMAT,
	OPTION_FROM,
	OPTION_GROUP,
	OPTION_HEAP,
	OPTION_IGNORE,
	OPTION_INLINED,
	OPTION_INTERVAL,
	OPTION_JSON,
	OPTION_LAST,
	OPTION_LINES,
	OPTION_MAX_CALLS,
	OPTION_MAX_LEAK,
	OPTION_MAX_PEAK,
	OPTION_MAX_TIME,
	OPTION_MAX_UNREACHABLE,
	OPTION_MIN_CALLS,
	OPTION_NAMES,
	OPTION_NO_CACHE,
	OPTION_NO_FOLD,
	OPTION_NO_FOLLOW,
	OPTION_OWN,
	OPTION_PER_THREAD,
	OPTION_PROBE,
	OPTION_PROGRAM,
	OPTION_RAW_TIMES,
	OPTION_RUNTIME,
	OPTION_SAMPLE,
	OPTION_SERVE,
	OPTION_SIGNATURE,
	OPTION_SLOWER,
	OPTION_SLOWEST,
	OPTION_SORT,
	OPTION_SPAN,
	OPTION_STACKS,
	OPTION_SYSCALLS,
	OPTION_TID,
	OPTION_TIME_FLOOR,
	OPTION_TO,
	OPTION_TOP,
	OPTION_WAITS,
	OPTION_WATCH,
};

/* Sets of commands. */
enum {
	DIFF = 1 << COMMAND_DIFF,
	LIST = 1 << COMMAND_LIST,
	REPORT = 1 << COMMAND_REPORT,
	LIVE = 1 << COMMAND_TRACE | 1 << COMMAND_RECORD,
	VIEWS = 1 << COMMAND_TRACE | 1 << COMMAND_REPORT,
	CALLS = LIVE | VIEWS,
	STACKS = 1 << (COMMAND_LIST + 1), /* it is not a command, but takes as few options as one */
	ALL = CALLS | DIFF | LIST | STACKS,
};

struct flag {
	const char *name;
	int id;
	int has_value;
	unsigned commands;
	const char *feature; /* that it needs for a live trace, or NULL */
};

/* NULL if there is none. */
const struct flag *flags_find(int id);
/* Appends getopt's letters, and returns its long options, whose names may lie in `strings`. */
GArray *flags_describe(GString *letters, GStringChunk *strings);
