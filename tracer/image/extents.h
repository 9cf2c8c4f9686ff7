/* Reconciles what symbols and unwind entries say about where functions lie. */
#pragma once

#include "tracer/image/image.h"

/* Fills in the image's extents. `frames` holds struct extent and is used up; `plts`, segments. */
void extents_merge(struct image *image, GArray *frames, const GArray *plts);
