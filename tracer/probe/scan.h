/* Finds the modules that a process has mapped. */
#pragma once

#include "tracer/probe/layout.h"

/* Adds to the layout each module in `maps` that it lacks. */
void scan_add_modules(struct layout *layout, int tid, int memory, const GArray *maps,
		      bool after_loader);
/* Whether the load's code is still where it was. */
bool scan_is_mapped(const struct load *load, const GArray *maps);
