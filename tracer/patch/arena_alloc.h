/* Finds each module an arena for the stubs that it is about to get. */
#pragma once

#include "tracer/patch/injected.h"

/*
 * Maps what is missing, through a paused thread. A failure becomes an omission, unless it
 * `may_fail`. Generated modules share arenas, so each is to be given alone, just before it is
 * planted.
 */
void arena_alloc_provide(struct injected *injected, int tid, struct loaded_module *const *all,
			 guint count, bool may_fail);
/* NULL if there is no room. */
struct arena *arena_alloc_find(struct injected *injected, const struct loaded_module *loaded);
