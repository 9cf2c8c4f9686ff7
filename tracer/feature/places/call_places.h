/* Where a call was made, by its return address: the line, and the inlined functions around it. */
#pragma once

#include "tracer/state/thread.h"

struct call_place {
	const struct function *inlined; /* that is called there, or NULL for the call itself */
	char *detail; /* with the file and the line, or NULL if those are not known */
	uint32_t line;
};

GHashTable *call_places_new_cache(void);
/* Holds struct call_place, outermost first, and is the cache's. NULL if nothing is known. */
const GArray *call_places_find(GHashTable *cache, const struct thread *thread, uint64_t addr,
			       bool only_in_program);
