/* Finds the modules that a process has mapped. */
#pragma once

#include "tracer/patch/loaded_modules.h"

enum {
	SCAN_AFTER_LOADER = 1 << 0, /* so the new code is a library, even in a static program */
	SCAN_MAY_WAIT = 1 << 1,
};

/* Adds each module in `maps` that is not in the list yet. False if one is still being planned. */
bool scan_add_modules(struct loaded_modules *modules, int tid, int memory, const GArray *maps,
		      unsigned flags);
/* Whether the module's code is still where it was. */
bool scan_is_mapped(const struct loaded_module *loaded, const GArray *maps);

/* The same, and also true if the program has copied the code, patches and all, to another file. */
bool scan_follow_module(struct loaded_module *loaded, int memory, const GArray *maps);
