/* Which of a process's memory may hold a live pointer, outside its blocks. */
#pragma once

#include "tracer/feature/heap/holdings.h"

/* The value of an interval. */
enum root_kind {
	ROOT_OF_PROGRAM = 1,
	ROOT_OF_ALLOCATOR, /* or it may be */
};

/* `maps` holds struct mapping. Returns intervals. */
GTree *roots_find(const struct holdings *holdings, const GArray *maps);
