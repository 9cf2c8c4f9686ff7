/* --count=loops, and the list of all functions that coverage needs. Both are passed on at the end.
 */
#include <dwarf.h>
#include <inttypes.h>

#include "tracer/base/text.h"
#include "tracer/catalog/definitions.h"
#include "tracer/catalog/functions.h"
#include "tracer/feature/options.h"
#include "tracer/image/compilers.h"
#include "tracer/state/thread.h"

struct tallies {
	struct feature feature;
	struct catalog *catalog;
	unsigned counted;
	bool is_coverage;
	GHashTable *loops; /* by routine: a table of iterations, by each loop's offset */
};

static bool is_own(const struct routine *routine)
{
	return routine->match.level >= MATCH_YES && routine->symbols &&
	       !routine->module->image->code.is_generated;
}

static void adjust_plan(struct feature *feature G_GNUC_UNUSED, struct routine *routine,
			struct plan_request *request)
{
	request->counts_loops = request->coverage == COVER_CALLS && is_own(routine) &&
				request->probe_mode != PROBES_TRAP;
}

static void add(struct tallies *tallies, const struct thread *thread, struct count count)
{
	uint64_t number = site_number_of(count.site & ID_SITE_MASK);
	void *offset = GUINT_TO_POINTER((uint32_t)count.value);

	if (thread->process->is_muted || !count.calls)
		return;
	if (number >= tallies->catalog->routines->len) {
		thread->run->stats.lost++;
		return;
	}
	void *routine = tallies->catalog->routines->pdata[number];
	GHashTable *loops = g_hash_table_lookup(tallies->loops, routine);

	if (!loops)
		g_hash_table_insert(tallies->loops, routine, loops = g_hash_table_new(NULL, NULL));
	count.calls += GPOINTER_TO_SIZE(g_hash_table_lookup(loops, offset));
	g_hash_table_insert(loops, offset, GSIZE_TO_POINTER(count.calls));
}

static void take_counts(struct feature *feature, struct thread *thread)
{
	uint32_t used = 0;
	const volatile struct count *table =
		thread->stream.ring ? ring_counts(thread->stream.ring, &used) : NULL;

	for (uint32_t i = 0; i < used; i++)
		add((struct tallies *)feature, thread, table[i]);
}

/* The thread has been taken out of a probe, perhaps because its table is full. */
static bool claim_record(struct feature *feature, struct thread *thread,
			 const struct record *record, const struct regs *regs G_GNUC_UNUSED)
{
	struct ring *ring = thread->stream.ring;

	if (record->site >> ID_LOOP_BIT != 1)
		return false;
	add((struct tallies *)feature, thread,
	    (struct count){ 1, record->value, .site = record->site });
	if (ring && ring->header->counts_used >= ring->header->counts_end) {
		take_counts(feature, thread);
		ring_clear_counts(ring);
	}
	return true;
}

static void on_space_end(struct feature *feature G_GNUC_UNUSED, struct address_space *space)
{
	if (!space->has_no_rings)
		return;
	space->run->stats.partial++;
	omissions_add(space->run->catalog->omissions,
		      "loops went uncounted in a process whose probes were all breakpoints");
}

/* The place is the innermost that the user wrote. */
static void locate(struct catalog *catalog, const struct routine *routine, int32_t offset,
		   struct tally *tally, GString *inlined)
{
	uint64_t start = tally->function->vaddr;
	g_autoptr(GArray) places =
		routine->module->debug ? debug_locate(routine->module->debug, start, start + offset)
				       : NULL;

	for (guint i = places ? places->len : 0; i-- > 0;) {
		const struct source_place *place = &g_array_index(places, struct source_place, i);
		const struct function *function =
			place->inlined ? functions_inlined(catalog, routine->module, place) : NULL;

		if (function && function->owner != AUTHOR_USER)
			continue;
		if (function)
			g_string_append_printf(inlined, "%s%s", inlined->len ? ";" : "",
					       function->name);
		tally->file = place->line ? place->file : NULL;
		tally->line = place->line;
	}
	tally->inlined = inlined->len ? inlined->str : NULL;
}

static bool is_also_inlined(const struct routine *routine)
{
	struct definition definition;
	Dwarf_Attribute attribute;
	Dwarf_Word how;

	return definitions_find(routine, &definition) &&
	       !dwarf_formudata(dwarf_attr_integrate(&definition.die, DW_AT_inline, &attribute),
				&how) &&
	       (how == DW_INL_inlined || how == DW_INL_declared_inlined);
}

static void pass_on(struct tallies *tallies, struct sink *sink, struct routine *routine)
{
	GHashTable *loops = g_hash_table_lookup(tallies->loops, routine);
	g_autoptr(GString) inlined = g_string_new(NULL);
	gpointer offset, iterations, most = NULL, busiest = NULL;
	struct debug *debug = routine->module->debug;
	GHashTableIter iter;

	if (!loops && (!(tallies->counted & COUNTED_FUNCTIONS) ||
		       (debug && debug_is_implicit(debug, module_range(routine)->vaddr))))
		return;
	if (tallies->is_coverage && is_also_inlined(routine))
		omissions_add(
			tallies->catalog->omissions,
			"inlined calls are not counted, so functions that ran may be shown as not; build with -O0");
	struct tally tally = { .function = functions_of(tallies->catalog, routine) };

	if (loops) {
		for (g_hash_table_iter_init(&iter, loops);
		     g_hash_table_iter_next(&iter, &offset, &iterations);) {
			tally.iterations += GPOINTER_TO_SIZE(iterations);
			if ((uintptr_t)iterations > (uintptr_t)most ||
			    (iterations == most && (uintptr_t)offset < (uintptr_t)busiest)) {
				most = iterations;
				busiest = offset;
			}
		}
		locate(tallies->catalog, routine, (int32_t)GPOINTER_TO_UINT(busiest), &tally,
		       inlined);
	}
	sink->tally(sink, &tally);
}

static void name_compilers(const struct catalog *catalog, struct stats *stats)
{
	g_autoptr(GHashTable) found = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

	for (guint i = 0; i < catalog->modules->len; i++) {
		const struct module *module = catalog->modules->pdata[i];

		if (module->role != ROLE_PROGRAM || module->is_installed)
			continue;
		compilers_find(module->image, found);
		if (module->debug && !module->is_library)
			compilers_add_level(
				debug_find_producer(module->debug, module->image->code.main),
				found);
	}
	g_autoptr(GList) names = g_list_sort(g_hash_table_get_keys(found), (GCompareFunc)strcmp);

	for (const GList *at = names; at; at = at->next) {
		g_strlcat(stats->compilers, at->prev ? "+" : "", sizeof(stats->compilers));
		g_strlcat(stats->compilers, at->data, sizeof(stats->compilers));
	}
}

static void report(struct feature *feature, struct run *run)
{
	struct tallies *tallies = (struct tallies *)feature;
	struct catalog *catalog = tallies->catalog;
	struct stats *stats = &run->stats;

	stats->counted = tallies->counted;
	if (tallies->counted & COUNTED_WORK)
		name_compilers(catalog, stats);
	for (guint i = 0; i < catalog->routines->len && run->calls.sink->tally; i++) {
		struct routine *routine = catalog->routines->pdata[i];
		const struct plan *plan = routine->plans[false][COVER_CALLS];

		if (routine->outcome != OUTCOME_TRACED || !is_own(routine))
			continue;
		/* Only those of a function that ran can matter. */
		stats->missed_loops += plan && routine->function ? plan->missed_loops : 0;
		pass_on(tallies, run->calls.sink, routine);
	}
	if (stats->missed_loops)
		omissions_add(catalog->omissions,
			      "%" PRIu64 " loop%s had no room for a jump, and went uncounted",
			      stats->missed_loops, text_plural(stats->missed_loops));
}

static void free_tallies(struct feature *feature)
{
	g_hash_table_unref(((struct tallies *)feature)->loops);
	g_free(feature);
}

feature_adder tally_feature_add;

bool tally_feature_add(struct catalog *catalog, const struct feature_options *options,
		       GError **error G_GNUC_UNUSED)
{
	if (!options->counted)
		return true;
	struct tallies tallies = {
		{ .free = free_tallies, .report = report },
		catalog,
		options->counted,
		options->is_coverage,
		g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_hash_table_unref),
	};

	if (options->counted & COUNTED_LOOPS) {
		tallies.feature.adjust_plan = adjust_plan;
		tallies.feature.claim_record = claim_record;
		tallies.feature.on_thread_end = take_counts;
		tallies.feature.on_space_end = on_space_end;
		catalog->needs.loops = true;
	}
	catalog->needs.source_lines = true;
	catalog->needs.owners |= !!(options->counted & COUNTED_WORK);
	features_add(&catalog->features, g_memdup2(&tallies, sizeof(tallies)));
	return true;
}
