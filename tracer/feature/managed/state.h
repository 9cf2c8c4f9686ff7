/* What the feature keeps for the run, for each address space and for each thread. */
#pragma once

#include "tracer/feature/managed/jit.h"
#include "tracer/feature/managed/methods.h"
#include "tracer/feature/options.h"

struct managed {
	struct feature feature;
	struct catalog *catalog;
	const struct feature_options *options;
	const struct runtime *runtime; /* may be NULL */
	GHashTable *modules; /* the runtime's, each to its runner of methods or to NULL */
	struct method_names names;
	bool has_met_runtime;
	bool has_met_probes;
	bool may_have_missed_calls;
};

struct managed_space {
	char *program; /* NULL until it has loaded the runtime */
	bool has_runner;
	bool owns_map; /* it writes one only because ctrace asked */
	struct methods *methods; /* these two are NULL until they are needed */
	struct code_map *map;
	struct jit *jit; /* these two are NULL unless its compiled methods are traced */
	struct jit_entry_traps *traps;
};

struct managed_thread {
	uint64_t subject; /* of its next enter or leave */
};

static inline struct managed_space *managed_space_of(const struct feature *feature,
						     struct address_space *space)
{
	return FEATURE_STATE(feature, space, struct managed_space);
}

static inline struct code_map *managed_map_of(const struct feature *feature,
					      struct address_space *space)
{
	struct managed_space *state = managed_space_of(feature, space);

	return state->map = state->map ?: code_map_new(NULL);
}
