/* Finds each load an arena for the stubs that it is about to get. */
#pragma once

#include "tracer/probe/space.h"

/*
 * Maps what is missing, through a paused thread. A failure becomes an omission. Generated loads
 * share arenas, so each is to be given alone, just before it is planted.
 */
void housing_provide(struct space *space, int tid, struct load *const *loads, guint count);
/* NULL if there is no room. */
struct arena *housing_find(struct space *space, const struct load *load);
