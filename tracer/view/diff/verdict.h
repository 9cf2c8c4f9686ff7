/* diff --by work: whether the new run does more, and where. */
#pragma once

#include "tracer/view/diff/places.h"

struct rename {
	const char *before;
	const char *after;
};

/* Its strings and paths are those of the two runs. */
struct verdict {
	struct places places;
	char *bad_end; /* how the new run ended, if that is worse; or NULL */
	GArray *renames;
	GPtrArray *notes;
};

/* The index of a run that has no symbols goes in `faulty`, with an error. */
bool verdict_reach(struct verdict *verdict, const struct work *const runs[2],
		   const struct limits *limits, int *faulty, GError **error);
void verdict_clear(struct verdict *verdict);
