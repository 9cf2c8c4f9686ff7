/* Finds the places where the new run does more than noise explains. */
#pragma once

#include "tracer/view/diff/merged.h"

#define LEAST_RISE 0.05 /* at one place */
#define LEAST_CALLS 50 /* that can fail a run */

struct finding {
	enum measure measure;
	uint64_t before;
	uint64_t after;
	double weight; /* its share of all that was measured so */
	const struct call_path *path; /* in the new run */
	const char *inlined; /* these two may be NULL */
	const char *place;
};

struct places {
	bool is_compared[MEASURES];
	uint64_t totals[MEASURES][2];
	bool allows_for_chance; /* of a random seed, or of threads */
	GArray *findings; /* the heaviest first */
};

/* The caller frees the findings. */
void places_judge(struct places *places, const struct merged *merged, const struct side sides[2],
		  const struct limits *limits);
