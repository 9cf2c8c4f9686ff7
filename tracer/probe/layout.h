/* The modules in one address space, and the plan that each function there should have. */
#pragma once

#include "tracer/probe/catalog.h"

struct probe {
	const struct plan *wanted;
	const struct plan *planted;
	uint64_t stub;
	uint8_t asked; /* one more than the widest coverage asked for */
	bool is_demoted;
	bool is_dropped;
	bool is_changed; /* it is in the load's list */
};

struct load {
	struct module *module;
	uint64_t bias;
	uint64_t start;
	uint64_t end;
	uint64_t inode;
	struct probe *probes; /* one for each routine */
	GArray *changed; /* uint32_t: where `wanted` is yet to be planted */
	uint64_t stub_bytes; /* what those will take */
	bool has_replaced_stubs;
	bool has_raised_semaphores;
	uint8_t semaphore_tries;
};

struct layout {
	struct catalog *catalog;
	GPtrArray *loads; /* sorted */
	GHashTable *imports; /* names that the program's modules import */
	GHashTable *tail_imports; /* names that probed functions jump to */
};

struct layout *layout_new(struct catalog *catalog);
struct layout *layout_copy(const struct layout *layout);
void layout_free(struct layout *layout);

/*
 * Where a load of it ends, for finding it and for placing its stubs. Where stubs need not be near
 * the data, that is left out: the kernel may put the vDSO in the gap before it.
 */
uint64_t layout_end_of(const struct module *module);
/* Plans the module, and whatever it now needs of the others. */
struct load *layout_add(struct layout *layout, struct module *module, uint64_t bias);
/* Takes over the image. NULL if the catalog refuses it. */
struct load *layout_add_generated(struct layout *layout, struct image *image, const char *name);
void layout_remove(struct layout *layout, struct load *load);
/* Gives the function breakpoints only, or no probes where those are ruled out. */
void layout_demote(struct layout *layout, struct load *load, struct routine *routine);
/* Follows a change of these routines' plans. */
void layout_replan(struct layout *layout, const GPtrArray *routines);
void layout_drop(struct load *load, const struct routine *routine);
bool layout_has_changes(const struct layout *layout);

/* The index of the first load that ends after `addr`. */
guint layout_rank(const struct layout *layout, uint64_t addr);
struct load *layout_find(const struct layout *layout, uint64_t addr);
/* The function that holds `addr`, or NULL. `load` may be NULL. */
struct routine *layout_find_routine(const struct layout *layout, uint64_t addr, struct load **load);

static inline bool layout_is_generated(const struct load *load)
{
	return load->module->image->code.is_generated;
}
