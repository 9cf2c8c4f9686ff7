/* Pairs each function of one run with itself in the other, under its own name or a new one. */
#pragma once

#include "tracer/view/diff/side.h"

/* Sets each `twin`. Returns the members of the old side that were renamed. */
GPtrArray *twins_pair(struct side sides[2]);
