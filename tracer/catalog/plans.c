#include "tracer/catalog/plans.h"

#include "disasm/planner.h"
#include "disasm/shared.h"

enum chain_state {
	CHAIN_UNKNOWN,
	CHAIN_GOOD,
	CHAIN_BROKEN,
};

enum {
	PLANS_FOR_A_THREAD = 64
};

static struct plan_request request_for(struct catalog *catalog, struct routine *routine,
				       enum coverage coverage, bool traps_only)
{
	const struct module *module = routine->module;
	struct plan_request request = {
		.function = routine->index,
		.number = module_routine_number(routine),
		.coverage = coverage,
		.probe_mode = traps_only ? PROBES_TRAP : catalog->probe_mode,
		.only_counts = catalog->needs.only_counts,
		.watches = catalog->needs.watches,
		.capture.stops_at_return = routine->stops_at_return && coverage != COVER_HIDDEN,
		.markers = routine->markers,
	};

	if (module->maps_libraries)
		request.watches |= WATCH_MAP;
	/* Elsewhere munmap is also how malloc frees, and a stop for each would be costly. */
	if (module->role == ROLE_SYSTEM)
		request.watches |= WATCH_UNMAP;
	FEATURES_CALL(&catalog->features, adjust_plan, routine, &request);
	return request;
}

static struct plan *find_or_make(const struct module *module, const struct plan_request *request,
				 bool may_keep, struct inspector **inspector)
{
	struct plan *plan = may_keep ? entry_find_plan(&module->entry, request) : NULL;

	if (plan)
		return plan;
	*inspector = *inspector ?: inspect_new();
	plan = planner_plan(module_unpack(module), *inspector, request);
	plan->is_worth_keeping = may_keep && entry_can_keep(request);
	return plan;
}

static struct plan *plan_by(struct catalog *catalog, unsigned worker, struct routine *routine,
			    enum coverage coverage, bool traps_only)
{
	struct plan **plan = &routine->plans[traps_only][coverage];

	if (*plan)
		return *plan;
	struct plan_request request = request_for(catalog, routine, coverage, traps_only);

	*plan = find_or_make(routine->module, &request, !catalog->has_retired,
			     &catalog->inspectors[worker]);
	return *plan;
}

struct plan *plans_get_alone(struct catalog *catalog, struct routine *routine,
			     enum coverage coverage, bool traps_only)
{
	return plan_by(catalog, 0, routine, coverage, traps_only);
}

bool plans_renew(struct catalog *catalog, struct routine *routine)
{
	bool had_any = false;

	routine->module->has_renewed = true;
	for (int i = 0; i < 2 * (COVER_CALLS + 1); i++) {
		struct plan **plan = &routine->plans[i % 2][i / 2];

		if (!*plan)
			continue;
		g_ptr_array_add(catalog->old_plans, g_steal_pointer(plan));
		plans_get_alone(catalog, routine, i / 2, i % 2);
		had_any = true;
	}
	return had_any;
}

struct batch {
	struct catalog *catalog;
	const struct plan_order *orders;
	const GPtrArray *modules;
};

static void plan_one(void *context, unsigned worker, size_t index)
{
	const struct batch *batch = context;

	plan_by(batch->catalog, worker, batch->orders[index].routine, batch->orders[index].coverage,
		false);
}

void plans_make_ahead(struct catalog *catalog, const struct plan_order *orders, size_t count)
{
	struct batch batch = { catalog, .orders = orders };

	/* If the first has its plan, the module has been loaded before and so have the rest. */
	if (count && !catalog->needs.serial_planning &&
	    !orders->routine->plans[false][orders->coverage])
		parallel_run(count, PLANS_FOR_A_THREAD, plan_one, &batch);
}

struct plan_batch {
	struct module *module;
	GArray *requests;
	struct plan **plans;
	bool may_keep;
	struct inspector *inspectors[PARALLEL_MAX_WORKERS];
};

struct plan_batch *plans_order(struct catalog *catalog, struct module *module)
{
	struct plan_batch *batch = g_new0(struct plan_batch, 1);

	batch->module = module;
	batch->requests = g_array_new(false, false, sizeof(struct plan_request));
	batch->may_keep = !catalog->has_retired;
	for (uint32_t i = 0; i < module->count; i++) {
		if (!module_is_selected(&module->routines[i]))
			continue;
		struct plan_request request =
			request_for(catalog, &module->routines[i], COVER_CALLS, false);

		if (!request.markers)
			g_array_append_val(batch->requests, request);
	}
	batch->plans = g_new(struct plan *, batch->requests->len);
	module->has_renewed = false;
	return batch;
}

static void fill_one(void *context, unsigned worker, size_t index)
{
	struct plan_batch *batch = context;

	batch->plans[index] = find_or_make(
		batch->module, &g_array_index(batch->requests, struct plan_request, index),
		batch->may_keep, &batch->inspectors[worker]);
}

void plans_fill(struct plan_batch *batch)
{
	parallel_run(batch->requests->len, PLANS_FOR_A_THREAD, fill_one, batch);
}

void plans_deliver(struct plan_batch *batch)
{
	for (guint i = 0; i < batch->requests->len; i++) {
		struct plan *plan = batch->plans[i];
		struct routine *routine = &batch->module->routines[plan->request.function];

		if (batch->module->has_renewed || routine->plans[false][COVER_CALLS])
			plan_free(plan);
		else
			routine->plans[false][COVER_CALLS] = plan;
	}
	for (int i = 0; i < PARALLEL_MAX_WORKERS; i++)
		inspect_free(batch->inspectors[i]);
	g_array_unref(batch->requests);
	g_free(batch->plans);
	g_free(batch);
}

static bool tail_callees_show_exits(struct catalog *catalog, const struct module *module,
				    const struct plan *plan, unsigned depth)
{
	for (guint i = 0; i < plan->tail_callee_count && depth < PLANS_MAX_CHAIN; i++) {
		struct routine *callee = &module->routines[plan->tail_callees[i]];

		callee->stops_at_return |= plan->request.capture.stops_at_return;
		if (callee->chain_state == CHAIN_UNKNOWN) {
			/* A selected callee needs its full plan anyway, and that shows its exits
			 * too. */
			bool is_selected = callee->match.level >= MATCH_YES &&
					   !module_range(callee)->is_fragment;
			const struct plan *next = plans_get_alone(
				catalog, callee, is_selected ? COVER_CALLS : COVER_EXITS, false);

			if (next->refusal)
				next = plans_get_alone(catalog, callee, COVER_EXITS, false);
			callee->chain_state = CHAIN_GOOD;
			if (next->refusal ||
			    !tail_callees_show_exits(catalog, module, next, depth + 1))
				callee->chain_state = CHAIN_BROKEN;
		}
		if (callee->chain_state == CHAIN_BROKEN)
			return false;
	}
	return true;
}

const struct plan *plans_get(struct catalog *catalog, struct routine *routine,
			     enum coverage coverage, bool traps_only)
{
	struct plan *plan = plans_get_alone(catalog, routine, coverage, traps_only);

	if (!plan->refusal && !tail_callees_show_exits(catalog, routine->module, plan, 0))
		plan->refusal = REFUSE_TAIL_CALLEE;
	return plan;
}

static const struct plan *find_new_plan(const struct module *module, size_t index)
{
	const struct plan *plan =
		module->routines[index / ENTRY_PLANS].plans[false][index % ENTRY_PLANS];

	return plan && plan->is_worth_keeping ? plan : NULL;
}

static void keep_module(void *context, unsigned worker G_GNUC_UNUSED, size_t index)
{
	const struct batch *batch = context;
	struct module *module = batch->modules->pdata[index];
	const struct plan **plans = g_new0(const struct plan *, (size_t)module->count *ENTRY_PLANS);

	for (size_t i = 0; i < (size_t)module->count * ENTRY_PLANS; i++)
		plans[i] = find_new_plan(module, i);
	cache_write(batch->catalog->cache, module->cache_name, &module->entry, plans);
	g_free(plans);
}

static bool has_news(const struct module *module)
{
	for (size_t i = 0; i < (size_t)module->count * ENTRY_PLANS; i++)
		if (find_new_plan(module, i))
			return true;
	return !module->entry.contents;
}

void plans_keep(struct catalog *catalog)
{
	g_autoptr(GPtrArray) modules = g_ptr_array_new();

	for (guint i = 0; i < catalog->modules->len; i++) {
		struct module *module = catalog->modules->pdata[i];

		if (module->cache_name && has_news(module))
			g_ptr_array_add(modules, module);
	}
	parallel_run(modules->len, 1, keep_module, &(struct batch){ catalog, .modules = modules });
	if (modules->len)
		cache_trim(catalog->cache);
}
