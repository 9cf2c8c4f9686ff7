/* One file's functions, with what the selection made of each. Every process shares it. */
#pragma once

#include "tracer/cache/entry.h"
#include "tracer/catalog/selection.h"
#include "tracer/image/dwarf/debug.h"
#include "tracer/trace/call.h"

enum outcome {
	OUTCOME_UNUSED,
	OUTCOME_SKIPPED,
	OUTCOME_TRACED,
};

/* What is known about one range. It is a function unless another range owns it. */
struct routine {
	struct module *module;
	uint32_t index; /* of its range */
	GSList *symbols; /* struct symbol: its aliases, and the IFUNCs that can resolve to it */
	struct match match;
	struct function *function; /* NULL until it needs a name */
	bool is_hooked; /* probed whatever is selected, and features get on_site for each hit */
	bool runs_methods; /* each call of it is one of the method that its caller stands for */
	bool is_incidental; /* its hook only adds to other calls, so the footer leaves it out */
	bool is_ordered; /* its returns are taken in order of time over all threads */
	bool ends_at_import_jump; /* a tail call through the PLT ends it, with no more probes */
	bool stops_at_return; /* for the result of a function that jumps to it */
	bool was_overwritten; /* some process has written over its patches */
	uint8_t chain_state;
	enum outcome outcome;
	const char *skip_reason; /* set if any process went without its probes */
	struct plan *plans[2][COVER_CALLS + 1]; /* as asked for, and with traps only */
	GArray *markers; /* struct marker_site, or NULL */
};

struct module_origin {
	const char *name;
	const char *file_name; /* if the program was run by another name, through a link; or NULL */
	struct debug *debug; /* or NULL */
	bool is_installed;
};

struct module {
	char *name;
	char *file_name; /* or NULL */
	struct entry entry; /* owns the next two */
	struct image *image;
	struct survey *survey; /* for its marks, call module_unpack() first */
	char *cache_name; /* NULL if it is not to be kept */
	struct debug *debug; /* NULL unless something may need it */
	struct routine *routines;
	uint32_t count;
	uint32_t first_number;
	GHashTable *exports; /* name to a GSList of struct routine */
	GHashTable *resolvers; /* vaddr to a GSList of the struct routine that it can choose */
	GHashTable *overloads; /* filled when first needed */
	GHashTable *hints; /* likewise */
	GHashTable *variables; /* likewise: vaddr to a name */
	GArray *semaphores; /* uint64_t: the USDT semaphores to raise in each process */
	enum role role;
	bool has_renewed; /* a feature wants more of its plans than when they were ordered */
	bool is_library;
	bool is_installed; /* it came with a package of the system's */
	bool maps_libraries;
	bool must_be_named; /* like the loader, it is traced only by a pattern that names it */
};

/* Takes over what the entry holds. */
struct module *module_new(struct entry entry, struct module_origin origin);
/* Gives the survey its marks, and returns it. Several threads may call it at once. */
const struct survey *module_unpack(const struct module *module);
/* Frees the marks of a large file, until they are next needed. */
void module_pack(struct module *module);
/* Sets each routine's match. */
void module_select(struct module *module, struct selection *selection);
/* What another selection makes of one. */
struct match module_judge(struct routine *routine, struct selection *selection);
/* The same for those that a pattern took by the end of their names. */
void module_review_tails(struct module *module, struct selection *selection);
/* Whether it is to be traced for its own sake, and not only if something imports it. */
bool module_is_selected(const struct routine *routine);
void module_free(struct module *module);
/* The function that holds `vaddr` in any of its parts, or NULL. */
struct routine *module_find(const struct module *module, uint64_t vaddr);
/* Whether it is the main function of a program that does not name that. */
bool module_is_unnamed_main(const struct routine *routine);
/* Adds each way to write its name. */
void module_spell(const struct routine *routine, GArray *spellings);
/* The name of a function that has no symbol. The caller frees it. */
char *module_address_name(const struct module *module, uint64_t vaddr);
/* Notes that a selected function has no probes, unless another process gives it some. */
void module_skip(struct routine *routine, const char *reason);
/* Whether its functions are known only from the code that refers to them. */
bool module_may_hide_functions(const struct module *module);
/* Why a function that is not known to be code is skipped. */
const char *module_doubt(const struct routine *routine);

/* Dense over the whole trace, so that a feature can keep an array by it. */
static inline uint32_t module_routine_number(const struct routine *routine)
{
	return routine->module->first_number + routine->index;
}

static inline struct range *module_range(const struct routine *routine)
{
	return survey_range(routine->module->survey, routine->index);
}
