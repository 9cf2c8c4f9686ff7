/* Every file that the trace has met. Each is read and planned once, however many map it. */
#pragma once

#include "disasm/decode/inspect.h"
#include "tracer/base/parallel.h"
#include "tracer/cache/cache.h"
#include "tracer/catalog/module.h"
#include "tracer/catalog/recipes.h"
#include "tracer/hooks/feature.h"
#include "tracer/names/short_names.h"
#include "tracer/trace/omissions.h"
#include "tracer/trace/sink.h"

/* What features ask of the core as a whole. They set these before the first file is opened. */
struct needs {
	bool debug_info; /* find every module's DWARF, and download it if need be */
	bool source_lines; /* give each function its file and line */
	bool full_stacks; /* unwind by DWARF too, and show inlined frames */
	bool serial_planning; /* an adjust_plan hook is not thread-safe */
	bool register_values; /* some probes record registers, so their price must be measured */
	bool only_counts; /* probes count calls in the target, and nothing is paired */
	bool loops; /* some probes count those in the target */
	bool waits; /* a feature keeps each task's time off the processor */
	bool copies; /* some probes follow recipes */
	bool own_tids; /* so do those of a file that has been met, with a few small copies */
	bool owners; /* judge whose each function is */
	bool inlined; /* show inlined functions in sampled stacks */
	bool ordered_entries; /* those of different threads are paired in order of time */
	unsigned watches; /* WATCH_ bits, for every function's plan */
};

struct catalog {
	struct selection *selection;
	struct features features;
	struct needs needs;
	enum probe_mode probe_mode;
	struct inspector *inspectors[PARALLEL_MAX_WORKERS];
	struct cache *cache; /* NULL unless one is given to it */
	bool has_retired; /* plans then depend on more than their files */
	struct omissions *omissions;
	struct recipes *recipes;
	GHashTable *files; /* identity to struct module, or to NULL if it cannot be read */
	GHashTable *arrivals; /* the same for the files that are still being read or planned */
	unsigned untraced_files; /* each has an omission */
	GPtrArray *modules;
	GPtrArray *routines; /* by the number in a site's id */
	GPtrArray *markers; /* likewise */
	struct routine *stand_in; /* there for each one that has been discarded */
	struct stats discarded; /* what those add to the counts */
	GPtrArray *old_plans; /* replaced, but stubs still refer to them */
	GHashTable *imported; /* names */
	GPtrArray *named; /* routines, by their function's index; NULL where it has only a name */
	GHashTable *named_only;
	GHashTable *library_spaces; /* namespaces */
	struct short_names *short_names; /* NULL unless one is given to it */
	GStringChunk *strings; /* names that no file holds as they are shown */
};

/* Takes over the selection. `watches` are those to plan beyond the ones always needed. */
struct catalog *catalog_new(struct selection *selection, enum probe_mode probe_mode,
			    unsigned watches);
void catalog_free(struct catalog *catalog);
/* Takes over the entry and the origin's DWARF. NULL, with an omission, if there is an `error` or it
 * cannot be traced. */
struct module *catalog_add(struct catalog *catalog, struct entry entry, struct module_origin origin,
			   const GError *error);
/* Takes over `bytes`. */
struct module *catalog_open_memory(struct catalog *catalog, void *bytes, size_t size,
				   const char *name);
/* Takes over the image. NULL, with an omission, at the limit of functions. */
struct module *catalog_add_generated(struct catalog *catalog, struct image *image,
				     const char *name);
/* Capstone is not thread-safe, so each worker has its own. */
struct inspector *catalog_inspector(struct catalog *catalog, unsigned worker);
