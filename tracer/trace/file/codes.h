/* The events in a trace file's chunks. ctrace(5) says what follows each. */
#pragma once

enum code {
	CODE_LEAVE = 0, /* plus an enum how */
	CODE_GOROUTINE = 6,
	CODE_SPAWN,
	CODE_OPEN,
	CODE_SWITCH,
	CODE_OVERHEAD,
	CODE_TASK_END,
	CODE_FACT,
	CODE_DETAIL,
	CODE_HEAP,
	CODE_WAITS,
	CODE_ENTER = 16, /* plus a function's number */
};

/* A reader skips the kinds that it does not know. */
enum fact {
	FACT_FUNCTION,
	FACT_TASK,
	FACT_NOTICE,
	FACT_STATS,
	FACT_PARTIAL,
	FACT_SITE,
	FACT_COUNT,
	FACT_SAMPLE,
	FACT_CHECKPOINT, /* these two hold numbers, and no GVariant */
	FACT_INDEX,
	FACT_TALLY,
};
