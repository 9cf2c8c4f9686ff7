/* Finds the blocks to which no pointer leads. Any word that could be a pointer is taken for one. */
#pragma once

#include "tracer/feature/heap/holdings.h"
#include "tracer/trace/omissions.h"

/* Every thread must be stopped. Returns their addresses in order, or NULL if it cannot tell. */
GArray *scan_for_unreachable(const struct holdings *holdings, int tid, int memory,
			     struct omissions *omissions);
