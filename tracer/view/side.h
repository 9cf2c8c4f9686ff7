/* One side of a comparison: a trace file or a paths file, read as stable paths. */
#pragma once

#include <stdio.h>

#include "tracer/view/contexts.h"

struct side {
	struct contexts *contexts;
	struct stats stats;
	bool has_times;
};

/* An empty or incomplete file fails. The contexts are the caller's to free in any case. */
bool side_read(struct side *side, FILE *file, GError **error);
