/* Finds the allocators, and the functions whose returns hand their blocks out. */
#pragma once

#include "tracer/catalog/catalog.h"
#include "tracer/feature/heap/own_allocators.h"

/* What a function's returns must give, since it is an allocator or one jumps to it. */
enum at_return {
	RETURN_NOTHING,
	RETURN_RESULT,
	RETURN_STOP, /* the block is in memory, where only the allocator's own probes could read it
		      */
};

/* The part that one function has in allocating. */
struct allocator_role {
	const struct allocator *allocator; /* NULL if it is none */
	enum at_return at_return;
};

struct roles {
	struct catalog *catalog;
	struct own_allocators *own;
	bool follows_memory; /* mappings and the exit are probed too */
	GArray *all; /* struct allocator_role, by routine number */
	GHashTable *imports; /* each name that an allocator jumps to, to its enum at_return */
	GPtrArray *renewed; /* routines that got a new plan when a later module jumped to them */
};

void roles_init(struct roles *roles, struct catalog *catalog);
void roles_clear(struct roles *roles);
/* For each new module, before it is planned. False if none of its functions allocates. */
bool roles_add_module(struct roles *roles, const struct module *module);

static inline struct allocator_role *roles_of(const struct roles *roles,
					      const struct routine *routine)
{
	return &g_array_index(roles->all, struct allocator_role, module_routine_number(routine));
}
