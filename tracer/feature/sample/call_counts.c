/*
 * An entry's return address names its caller, unless it was reached by a tail call. Those are
 * counted where they jump, with the same return address, and are taken off the caller's share.
 */
#include "tracer/feature/sample/call_counts.h"

#include "disasm/decode/import.h"

struct hit {
	const struct place *returns_to;
	struct routine *routine;
	const struct place *target; /* of a jump; NULL for the routine's entry */
	int64_t calls;
};

static guint hash_hit(gconstpointer hit)
{
	return places_hash_words(hit, offsetof(struct hit, calls) / sizeof(uint64_t));
}

static gboolean are_hits_equal(gconstpointer a, gconstpointer b)
{
	return !memcmp(a, b, offsetof(struct hit, calls));
}

void call_counts_clear(struct call_counts *counts)
{
	g_clear_pointer(&counts->taken, g_array_unref);
	g_clear_pointer(&counts->hits, g_hash_table_unref);
	g_clear_pointer(&counts->arrivals, g_hash_table_unref);
}

void call_counts_add(struct call_counts *counts, GHashTable *places, const struct thread *thread,
		     struct count count)
{
	const GPtrArray *routines = thread->run->catalog->routines;
	enum site_kind kind = site_kind_of(count.site);

	if (site_number_of(count.site) >= routines->len || kind > SITE_IMPORT ||
	    kind == SITE_RETURN) {
		thread->run->stats.lost++;
		return;
	}
	struct routine *routine = routines->pdata[site_number_of(count.site)];
	uint64_t return_address =
		kind == SITE_ENTRY ? count.value : regs_strip(count.return_address);
	struct hit wanted = { places_find(places, thread->space, return_address, true),
			      .routine = routine };

	if (kind == SITE_TAIL)
		wanted.target = places_find(places, thread->space, count.value, false);
	else if (kind == SITE_IMPORT)
		wanted.target = places_in_module(
			places, routine->module,
			module_range(routine)->vaddr + (int32_t)count.value, false);
	if (!counts->hits)
		counts->hits = g_hash_table_new_full(hash_hit, are_hits_equal, g_free, NULL);
	struct hit *hit = g_hash_table_lookup(counts->hits, &wanted);

	if (!hit) {
		hit = g_memdup2(&wanted, sizeof(wanted));
		g_hash_table_add(counts->hits, hit);
	}
	hit->calls = (int64_t)(hit->calls + count.calls);
}

void call_counts_take(struct call_counts *counts, GHashTable *places, const struct thread *thread)
{
	uint32_t used = 0;
	const volatile struct count *table =
		thread->stream.ring ? ring_counts(thread->stream.ring, &used) : NULL;

	if (!counts->taken)
		counts->taken = g_array_new(false, true, sizeof(uint64_t));
	g_array_set_size(counts->taken, used);
	for (uint32_t i = 0; i < used; i++) {
		uint64_t *taken = &g_array_index(counts->taken, uint64_t, i);
		struct count count = table[i];

		count.calls -= *taken;
		*taken += count.calls;
		if (count.calls)
			call_counts_add(counts, places, thread, count);
	}
}

static GArray *arrivals_at(struct call_counts *counts, const struct place *returns_to)
{
	GArray *arrivals = g_hash_table_lookup(counts->arrivals, returns_to);

	if (!arrivals) {
		arrivals = g_array_new(false, false, sizeof(struct arrival));
		g_hash_table_insert(counts->arrivals, (void *)returns_to, arrivals);
	}
	return arrivals;
}

static struct hit *find_entry(const struct call_counts *counts, const struct place *returns_to,
			      struct routine *routine)
{
	return g_hash_table_lookup(counts->hits, &(struct hit){ returns_to, .routine = routine });
}

/* A slot in the PLT may not have been bound yet, so this goes by what it is able to hold. */
static struct routine *follow_import(const struct call_counts *counts, const struct hit *jump,
				     const GArray *entered)
{
	const struct module *module = jump->target->module;
	const struct slot *slot = g_hash_table_lookup(
		module->image->slots,
		GSIZE_TO_POINTER(import_slot(module->survey->code, jump->target->vaddr)));

	for (guint i = 0; slot && i < entered->len; i++) {
		struct routine *routine = g_array_index(entered, struct arrival, i).callee;
		const struct hit *entry = find_entry(counts, jump->returns_to, routine);
		GSList *choices =
			slot->name ? g_hash_table_lookup(routine->module->exports, slot->name)
				   : g_hash_table_lookup(module->resolvers,
							 GSIZE_TO_POINTER(slot->resolver));

		if (routine != jump->routine && entry && entry->calls > 0 &&
		    g_slist_find(choices, routine))
			return routine;
	}
	return NULL;
}

static void add_jump(struct call_counts *counts, const struct hit *jump)
{
	GArray *arrivals = arrivals_at(counts, jump->returns_to);
	struct routine *callee = jump->target->routine;

	if (!callee && jump->target->module)
		callee = follow_import(counts, jump, arrivals);
	else if (callee && module_range(callee)->vaddr != jump->target->vaddr)
		return;
	struct hit *entry = callee ? find_entry(counts, jump->returns_to, callee) : NULL;
	struct arrival arrival = { jump->returns_to, callee, jump->routine, jump->calls };

	/* A thread that was detached may have jumped, and not yet arrived. */
	if (entry) {
		arrival.calls = MIN(arrival.calls, entry->calls);
		entry->calls -= arrival.calls;
	}
	if (callee && (entry || callee->outcome != OUTCOME_TRACED))
		g_array_append_val(arrivals, arrival);
}

/* Each call of a function that runs on into the next one is also a jump there. */
static void add_run_on(GPtrArray *jumps, GHashTable *places, const struct hit *entry)
{
	const struct plan *plan = entry->routine->plans[false][COVER_CALLS];
	struct hit jump = *entry;

	if (!plan || !plan->runs_on_into)
		return;
	jump.target = places_in_module(places, entry->routine->module, plan->runs_on_into, false);
	g_ptr_array_add(jumps, g_memdup2(&jump, sizeof(jump)));
}

void call_counts_resolve(struct call_counts *counts, GHashTable *places)
{
	g_autoptr(GList) hits = counts->hits ? g_hash_table_get_keys(counts->hits) : NULL;
	g_autoptr(GPtrArray) run_ons = g_ptr_array_new_with_free_func(g_free);
	GHashTableIter iter;
	gpointer arrivals;

	counts->arrivals = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
	for (const GList *at = hits; at; at = at->next) {
		const struct hit *hit = at->data;
		struct arrival direct = { hit->returns_to, .callee = hit->routine };

		if (hit->target)
			continue;
		g_array_append_val(arrivals_at(counts, hit->returns_to), direct);
		add_run_on(run_ons, places, hit);
	}
	for (const GList *at = hits; at; at = at->next)
		if (((const struct hit *)at->data)->target)
			add_jump(counts, at->data);
	for (guint i = 0; i < run_ons->len; i++)
		add_jump(counts, run_ons->pdata[i]);
	g_hash_table_iter_init(&iter, counts->arrivals);
	while (g_hash_table_iter_next(&iter, NULL, &arrivals)) {
		for (guint i = 0; i < ((GArray *)arrivals)->len; i++) {
			struct arrival *arrival =
				&g_array_index((GArray *)arrivals, struct arrival, i);

			if (!arrival->jumper)
				arrival->calls =
					find_entry(counts, arrival->returns_to, arrival->callee)
						->calls;
		}
	}
}

bool call_counts_is_shown(const struct arrival *arrival)
{
	const struct routine *callee = arrival->callee, *jumper = arrival->jumper;
	const struct module *caller = arrival->returns_to->module;

	if (callee->outcome != OUTCOME_TRACED || callee->match.level != MATCH_IF_IMPORTED)
		return callee->outcome == OUTCOME_TRACED && callee->match.level != MATCH_NO;
	if (jumper && jumper->outcome == OUTCOME_TRACED)
		return jumper->match.level >= MATCH_YES;
	return (!jumper || jumper->module->role == ROLE_PROGRAM) &&
	       (!caller || caller->role == ROLE_PROGRAM);
}
