/* Finds a module's allocators, and the functions whose returns hand their blocks out. */
#pragma once

#include "tracer/probe/catalog.h"

void blocks_find_allocators(struct catalog *catalog, struct module *module);
