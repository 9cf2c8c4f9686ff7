#include "tracer/live/budget.h"

#include "tracer/live/domain.h"
#include "tracer/probe/retire.h"

enum {
	WINDOW_NS = 50000000,
	/* In a real program a probe misses the caches, and ctrace needs a processor too. */
	COST_FACTOR = 2,
	MAX_NAMED = 3,
};

/* What is left should fit with room to spare, since the program will now make more calls. */
#define AIM 0.6

/* For the thread that suffered most in this window. Those that have ended count as one. */
static uint64_t worst_cost_ns(struct session *session)
{
	GHashTableIter threads;
	uint64_t worst_ns = session->ended_cost_ns;
	gpointer value;

	session->ended_cost_ns = 0;

	g_hash_table_iter_init(&threads, session->threads);
	while (g_hash_table_iter_next(&threads, NULL, &value)) {
		struct thread *thread = value;

		worst_ns = MAX(worst_ns, thread->recent_cost_ns);
		thread->recent_cost_ns = 0;
	}
	return worst_ns;
}

static int dearest_first(const void *left, const void *right)
{
	const struct routine *a = *(struct routine *const *)left,
			     *b = *(struct routine *const *)right;

	return (a->recent_cost_ns < b->recent_cost_ns) - (a->recent_cost_ns > b->recent_cost_ns);
}

/* Those that make up `share` of the recent cost. */
static GPtrArray *find_dearest(const struct catalog *catalog, double share)
{
	GPtrArray *dearest = g_ptr_array_new();
	double wanted_ns = 0;
	guint count = 0;

	for (guint i = 0; i < catalog->routines->len; i++) {
		struct routine *routine = catalog->routines->pdata[i];

		if (routine->recent_cost_ns) {
			g_ptr_array_add(dearest, routine);
			wanted_ns += share * (double)routine->recent_cost_ns;
		}
	}
	g_ptr_array_sort(dearest, dearest_first);
	for (; count < dearest->len && wanted_ns > 0; count++)
		wanted_ns -= (double)((struct routine *)dearest->pdata[count])->recent_cost_ns;
	g_ptr_array_set_size(dearest, (int)count);
	/* One that has just retired may still have had its probes for a part of the window. */
	while (count-- > 0)
		if (module_range(dearest->pdata[count])->is_retired)
			g_ptr_array_remove_index_fast(dearest, count);
	return dearest;
}

static void retire(struct session *session, const GPtrArray *routines)
{
	g_autoptr(GPtrArray) changed = retire_routines(session->catalog, routines);

	for (guint i = 0; i < session->domains->len; i++) {
		struct domain *domain = session->domains->pdata[i];

		if (!domain->space || domain->is_leaving)
			continue;
		layout_replan(domain->space->layout, changed);
		if (!layout_has_changes(domain->space->layout))
			continue;
		domain->is_retiring = true;
		domain_hold(domain);
	}
}

void budget_enforce(struct session *session, uint64_t now_ns)
{
	const GPtrArray *all = session->catalog->routines;
	double window_ns = (double)(now_ns - session->budgeted_ns);
	double percent = session->options.budget_percent;

	if (!percent || window_ns < WINDOW_NS)
		return;
	double allowed_ns = window_ns * percent / (100 + percent);
	double cost_ns = COST_FACTOR * (double)worst_cost_ns(session);

	if (cost_ns > allowed_ns) {
		g_autoptr(GPtrArray) dearest =
			find_dearest(session->catalog, 1 - AIM * allowed_ns / cost_ns);

		retire(session, dearest);
	}
	for (guint i = 0; i < all->len; i++)
		((struct routine *)all->pdata[i])->recent_cost_ns = 0;
	session->budgeted_ns = now_ns;
}

/* These had probes only to end the calls that jump to them. */
static void report_tail_callees(struct catalog *catalog)
{
	for (guint i = 0; i < catalog->routines->len; i++) {
		struct routine *routine = catalog->routines->pdata[i];

		if (module_range(routine)->is_retired && routine->outcome != OUTCOME_TRACED &&
		    routine->plans[false][COVER_EXITS]) {
			omissions_add(
				catalog->omissions,
				"the budget cut short the times of calls that end in a jump to %s or the like",
				catalog_function(catalog, routine)->name);
			return;
		}
	}
}

void budget_report(struct session *session)
{
	const GPtrArray *all = session->catalog->routines;
	g_autoptr(GString) names = g_string_new(NULL);
	unsigned count = 0;

	for (guint i = 0; i < all->len; i++) {
		const struct function *function = ((struct routine *)all->pdata[i])->function;

		if (function && function->is_partial && count++ < MAX_NAMED)
			g_string_append_printf(names, "%s%s", names->len ? ", " : "",
					       function->name);
	}
	if (count > MAX_NAMED)
		g_string_append_printf(names, " and %u more", count - MAX_NAMED);
	session->stats.partial += count;
	if (count)
		omissions_add(session->catalog->omissions,
			      "the budget took the probes out of %s, whose counts are partial",
			      names->str);
	report_tail_callees(session->catalog);
}
