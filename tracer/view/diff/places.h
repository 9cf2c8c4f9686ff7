/* Finds the places where the new run does more than noise explains. */
#pragma once

#include "tracer/view/diff/verdict.h"

#define LEAST_RISE 0.05 /* at one place */
#define LEAST_CALLS 50 /* that can fail a run */

/* Fills in the totals and the findings. */
void places_judge(struct verdict *verdict, const struct merged *merged, const struct side sides[2],
		  const struct limits *limits);
