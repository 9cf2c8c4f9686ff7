#include "tracer/catalog/retire.h"

#include "tracer/catalog/functions.h"
#include "tracer/catalog/plans.h"

static bool jumps_to_retired(const struct routine *routine, const struct plan *plan)
{
	for (guint i = 0; plan && i < plan->tail_callee_count; i++)
		if (survey_range(routine->module->survey, plan->tail_callees[i])->is_retired)
			return true;
	return false;
}

static bool replan_tail_caller(struct catalog *catalog, struct routine *routine)
{
	bool has_changed = false;

	for (int i = 0; i < 2 * (COVER_CALLS + 1); i++) {
		struct plan **plan = &routine->plans[i % 2][i / 2];

		if (!jumps_to_retired(routine, *plan))
			continue;
		g_ptr_array_add(catalog->old_plans, g_steal_pointer(plan));
		if (plans_get_alone(catalog, routine, i / 2, i % 2)->refusal)
			module_range(routine)->is_retired = true;
		has_changed = true;
	}
	return has_changed;
}

GPtrArray *retire_routines(struct catalog *catalog, const GPtrArray *routines)
{
	GPtrArray *changed = g_ptr_array_copy((GPtrArray *)routines, NULL, NULL);

	catalog->has_retired = true;
	for (guint i = 0; i < routines->len; i++)
		module_range(routines->pdata[i])->is_retired = true;
	/* A jump to a retired function needs a probe. A caller with no room for one retires too. */
	for (guint before = 0; before != changed->len;) {
		before = changed->len;
		for (guint i = 0; i < catalog->routines->len; i++) {
			struct routine *routine = catalog->routines->pdata[i];

			if (!module_range(routine)->is_retired &&
			    replan_tail_caller(catalog, routine))
				g_ptr_array_add(changed, routine);
		}
	}
	for (guint i = 0; i < changed->len; i++) {
		struct routine *routine = changed->pdata[i];

		if (module_range(routine)->is_retired && routine->outcome == OUTCOME_TRACED &&
		    functions_of(catalog, routine))
			routine->function->is_partial = true;
	}
	return changed;
}
