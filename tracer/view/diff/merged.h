/* The work of two runs on one tree, in which a change of inlining moves nothing. */
#pragma once

#include "tracer/view/diff/side.h"

enum measure {
	MEASURE_CALLS,
	MEASURE_LOOPS,
	MEASURE_SYSCALLS,
	MEASURE_ALLOCATIONS,
	MEASURE_BYTES,
	MEASURES,
};

/* One place in the tree. Each pair is the old run's and the new one's. */
struct spot {
	uint64_t calls[2]; /* as they were made */
	uint64_t own[MEASURES][2];
	uint64_t all[MEASURES][2];
	const struct call_path *path; /* the busiest that the new run has here, or NULL */
	const struct call_path *source[MEASURES]; /* the new run's that added most to `own` */
	uint64_t from_source[MEASURES];
	bool leads_to_user; /* it, or something under it, is the user's */
};

struct merged {
	struct call_paths *tree;
	GArray *spots; /* by the index of a path in that tree */
	uint64_t excused[2]; /* calls that inlining may have added or taken away */
};

/* The sides have their twins. */
void merged_init(struct merged *merged, const struct side sides[2]);
void merged_clear(struct merged *merged);

static inline struct spot *merged_spot(const struct merged *merged, const struct call_path *node)
{
	return &g_array_index(merged->spots, struct spot, node->index);
}

static inline double rise_of(const uint64_t amounts[2])
{
	return (double)amounts[1] - (double)amounts[0];
}
