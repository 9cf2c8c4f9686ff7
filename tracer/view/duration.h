/* The one definition of how long a call took, so that the views agree. */
#pragma once

#include "tracer/trace/call.h"

/* Never below the sum of the children, even if clocks on two processors disagree. */
static inline uint64_t duration_of(const struct call *call, uint64_t end_ns)
{
	uint64_t elapsed_ns = end_ns > call->start_ns ? end_ns - call->start_ns : 0;

	return elapsed_ns > call->child_ns ? elapsed_ns : call->child_ns;
}
