/* What the command line asks for. */
#pragma once

#include "tracer/feature/options.h"
#include "tracer/query/sinks.h"
#include "tracer/trace/file/replay_options.h"
#include "tracer/trace/filter/filters.h"
#include "tracer/view/diff/compare.h"
#include "tracer/view/view.h"

#define DEFAULT_TRACE_FILE "ctrace.data"

enum command {
	COMMAND_TRACE,
	COMMAND_RECORD,
	COMMAND_REPORT,
	COMMAND_DIFF,
	COMMAND_LIST,
};

enum color_mode {
	COLOR_AUTO,
	COLOR_ALWAYS,
	COLOR_NEVER,
};

enum grouping {
	BY_PATH,
	BY_FUNCTION,
	BY_WORK,
};

/* For what depends on where the output goes, unless an option says. */
enum choice_of {
	CHOICE_AUTO,
	CHOICE_YES,
	CHOICE_NO,
};

struct options {
	enum command command;
	bool wants_help;
	bool wants_version;
	char **arguments; /* what follows the options; ends with NULL */
	GArray *pids; /* int */
	GPtrArray *patterns; /* these four end with NULL */
	GPtrArray *focus;
	GPtrArray *span_patterns;
	GPtrArray *programs;
	const char *output;
	const struct view *format; /* NULL for record, diff and list */
	enum color_mode color;
	enum choice_of short_names;
	enum choice_of fold;
	enum probe_mode probe_mode;
	struct view_options view;
	uint64_t duration_ns;
	struct bound from;
	struct bound to;
	GArray *tids; /* int */
	unsigned port;
	bool serves;
	bool watches;
	uint32_t max_depth;
	bool span_keeps_default; /* selection, beside its own patterns */
	bool wants_raw_times;
	bool follows_children;
	bool takes_descendants;
	bool has_no_cache;
	bool wants_stacks; /* and no trace */
	bool ignores_waits; /* --waits was given, but the format has no room for them */
	const char *tracing_flag; /* the first that --stacks has no use for, or NULL */
	bool ignores_details; /* --args or -k was given, but the format has no room for them */
	bool ignores_string_limit; /* -s was given without --args */
	const char *needs_calls; /* an option that rules out a sampled profile, or NULL */
	struct feature_options features;
	struct filter_options filter;
	struct span_options span;
	struct reshape_options reshape;
	struct heap_limits heap_limits;
	struct limits limits;
	enum grouping grouping;
	bool wants_first;
	bool is_markdown;
};
