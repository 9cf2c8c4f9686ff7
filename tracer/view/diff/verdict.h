/* diff --by work: whether the new run does more, and where. */
#pragma once

#include "tracer/view/diff/merged.h"

struct finding {
	enum measure measure;
	uint64_t before;
	uint64_t after;
	double weight; /* its share of all that was measured so */
	const struct call_path *path; /* in the new run */
	const char *inlined; /* these two may be NULL */
	const char *place;
};

struct rename {
	const char *before;
	const char *after;
};

/* Its strings and paths are those of the two runs. */
struct verdict {
	bool is_compared[MEASURES];
	uint64_t totals[MEASURES][2];
	char *bad_end; /* how the new run ended, if that is worse; or NULL */
	GArray *findings; /* the heaviest first */
	GArray *renames;
	GPtrArray *notes;
};

/* The index of a run that has no symbols goes in `faulty`, with an error. */
bool verdict_reach(struct verdict *verdict, const struct work *const runs[2],
		   const struct limits *limits, int *faulty, GError **error);
void verdict_clear(struct verdict *verdict);
