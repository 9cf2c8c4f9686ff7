/* What `ctrace list` says about one function. */
#pragma once

#include "tracer/trace/call.h"

enum probe_kind {
	PROBE_JUMP,
	PROBE_TRAP, /* at one site or more */
	PROBE_SKIP,
	PROBE_USDT, /* one that is not selected */
};

struct listing {
	const struct function *function;
	enum probe_kind probe;
	const char *reason; /* NULL for a jump */
};
