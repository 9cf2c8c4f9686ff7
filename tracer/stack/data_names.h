/* The names of variables, by their addresses. */
#pragma once

#include "tracer/patch/loaded_modules.h"

/* Such as `table` or `table+0x8`, which lives as long as the catalog; or NULL. */
const char *data_names_find(const struct loaded_modules *modules, uint64_t addr);
