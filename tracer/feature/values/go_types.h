/* What a Go interface holds, by the runtime's own description of that type. */
#pragma once

#include "tracer/image/dwarf/types.h"
#include "tracer/state/thread.h"

/* The context of go_types_find(). */
struct go_types {
	struct types *types;
	const struct thread *thread;
	GHashTable *known; /* a module to the address of its runtime's types */
};

/* For a struct value_source. */
bool go_types_find(void *context, uint64_t addr, bool is_table, struct dynamic_type *found);
