/* The modules in one address space, and the plan that each function there should have. */
#pragma once

#include "tracer/catalog/catalog.h"

struct probe {
	const struct plan *wanted;
	const struct plan *planted;
	uint64_t stub;
	uint8_t asked; /* one more than the widest coverage asked for */
	bool is_demoted;
	bool is_dropped;
	bool is_changed; /* it is in the module's `changed` */
};

struct loaded_module {
	struct module *module;
	uint64_t bias;
	uint64_t start;
	uint64_t end;
	uint64_t inode;
	struct probe *probes; /* one for each routine */
	GArray *changed; /* uint32_t: where `wanted` is yet to be planted */
	uint64_t stub_bytes; /* what those will take */
	uint64_t undo_count;
	GArray *digests; /* of the pages that were patched; NULL if they cannot vouch for them */
	bool has_been_patched;
	bool has_replaced_stubs;
	bool has_raised_semaphores;
	uint8_t semaphore_tries;
};

struct loaded_modules {
	struct catalog *catalog;
	GPtrArray *all; /* sorted */
	GHashTable *imports; /* names that the program's modules import */
	GHashTable *tail_imports; /* names that probed functions jump to */
};

struct loaded_modules *loaded_modules_new(struct catalog *catalog);
struct loaded_modules *loaded_modules_copy(const struct loaded_modules *modules);
void loaded_modules_free(struct loaded_modules *modules);

/*
 * The vaddr at which the module is taken to end. If stubs can reach data from afar, the data is not
 * counted, since the kernel may put the vDSO in the gap between it and the code.
 */
uint64_t loaded_modules_end_of(const struct module *module);
/* Plans the module, and whatever it now needs of the others. */
struct loaded_module *loaded_modules_add(struct loaded_modules *modules, struct module *module,
					 uint64_t bias);
/* Takes over the image. NULL if the catalog refuses it. */
struct loaded_module *loaded_modules_add_generated(struct loaded_modules *modules,
						   struct image *image, const char *name);
void loaded_modules_remove(struct loaded_modules *modules, struct loaded_module *loaded);
/* Gives the function breakpoints only, or no probes where those are ruled out. */
void loaded_modules_demote(struct loaded_modules *modules, struct loaded_module *loaded,
			   struct routine *routine);
/* Follows a change of these routines' plans. */
void loaded_modules_replan(struct loaded_modules *modules, const GPtrArray *routines);
/* Asks for the probes of functions that have since been selected. */
void loaded_modules_reselect(struct loaded_modules *modules);
void loaded_modules_drop(struct loaded_module *loaded, const struct routine *routine);
/* The bytes of an arena that its changes need. */
uint64_t loaded_modules_room(const struct loaded_module *loaded);
guint loaded_modules_count_changes(const struct loaded_modules *modules);

/* The index of the first module that ends after `addr`. */
guint loaded_modules_rank(const struct loaded_modules *modules, uint64_t addr);
struct loaded_module *loaded_modules_find(const struct loaded_modules *modules, uint64_t addr);
/* The function that holds `addr`, or NULL. `loaded` may be NULL. */
struct routine *loaded_modules_find_routine(const struct loaded_modules *modules, uint64_t addr,
					    struct loaded_module **loaded);

static inline bool loaded_modules_is_generated(const struct loaded_module *loaded)
{
	return loaded->module->image->code.is_generated;
}
