/* Finds what differs between two sets of call paths, and which differences cause the others. */
#pragma once

#include "tracer/view/contexts.h"

struct limits {
	double calls_percent;
	double time_percent; /* negative if times are not compared */
	uint64_t time_floor_ns;
	bool is_exact;
};

enum change_kind {
	CHANGE_NONE,
	CHANGE_NEW,
	CHANGE_CALLS,
	CHANGE_TIME,
	CHANGE_GONE,
};

struct change {
	enum change_kind kind;
	const struct context *context;
	uint64_t before; /* calls, or nanoseconds */
	uint64_t after;
	uint64_t consequences; /* the paths under it that changed only because it did */
	bool fails;
};

/* Holds struct change: the causes only, failures first. Both trees have been added up. */
GArray *compare_contexts(const struct contexts *before, const struct contexts *after,
			 const struct limits *limits);
/* A tree of one level, with each function's calls and total time. */
struct contexts *compare_flatten(const struct contexts *contexts);
