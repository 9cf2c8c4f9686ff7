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
	bool has_nameless_calls;
};

struct managed_space {
	char *program; /* NULL until it has loaded the runtime */
	bool has_runner;
	bool owns_map; /* it writes one only because ctrace asked */
	bool has_met_stub;
	uint64_t stream_slot; /* where the runtime points to its map's stream; 0 until found */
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

/* NULL if it is not among them. */
static inline const struct loaded_module *managed_find_runtime(const struct managed *managed,
							       const struct loaded_modules *modules)
{
	for (guint i = 0; managed->runtime && i < modules->all->len; i++) {
		const struct loaded_module *loaded = modules->all->pdata[i];

		if (g_hash_table_contains(managed->modules, loaded->module))
			return loaded;
	}
	return NULL;
}
