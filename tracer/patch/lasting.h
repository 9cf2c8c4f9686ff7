/* The modules that a process cannot unload: its program, its loader, and all that they link. */
#pragma once

#include "tracer/patch/loaded_modules.h"

/* A set of struct loaded_module. */
GHashTable *lasting_find(const struct loaded_modules *modules);
