#include "tracer/feature/heap/roles.h"

#include "disasm/planner.h"
#include "tracer/catalog/plans.h"

void roles_init(struct roles *roles, struct catalog *catalog)
{
	*roles = (struct roles){
		.catalog = catalog,
		.all = g_array_new(false, true, sizeof(struct allocator_role)),
		.imports = g_hash_table_new(g_str_hash, g_str_equal),
		.renewed = g_ptr_array_new(),
	};
}

void roles_clear(struct roles *roles)
{
	g_array_unref(roles->all);
	g_hash_table_unref(roles->imports);
	g_ptr_array_unref(roles->renewed);
}

static void mark(struct roles *roles, struct routine *routine, enum at_return need, unsigned depth);

static void mark_export(struct roles *roles, const struct module *module, const char *name,
			enum at_return need, unsigned depth)
{
	for (const GSList *at = g_hash_table_lookup(module->exports, name); at; at = at->next)
		mark(roles, at->data, need, depth);
}

/* Any module may be the one that the loader binds the name to, the caller's own included. */
static void mark_import(struct roles *roles, const char *name, enum at_return need, unsigned depth)
{
	const GPtrArray *modules = roles->catalog->modules;

	if (GPOINTER_TO_UINT(g_hash_table_lookup(roles->imports, name)) >= need)
		return;
	g_hash_table_insert(roles->imports, (char *)name, GUINT_TO_POINTER(need));
	for (guint i = 0; i < modules->len; i++)
		mark_export(roles, modules->pdata[i], name, need, depth);
}

static void mark_tail_callees(struct roles *roles, const struct routine *routine,
			      enum at_return need, unsigned depth)
{
	const struct module *module = routine->module;
	struct plan_request request = { .function = routine->index,
					.coverage = COVER_EXITS,
					.probe_mode = PROBES_TRAP };
	struct plan *plan =
		planner_plan(module_unpack(module), catalog_inspector(roles->catalog, 0), &request);

	for (guint i = 0; i < plan->tail_callee_count; i++)
		mark(roles, &module->routines[plan->tail_callees[i]], need, depth);
	for (guint i = 0; i < plan->tail_slot_count; i++) {
		const struct slot *slot = g_hash_table_lookup(
			module->image->slots, GSIZE_TO_POINTER(plan->tail_slots[i]));

		if (slot && slot->name)
			mark_import(roles, slot->name, need, depth);
	}
	plan_free(plan);
}

static void mark(struct roles *roles, struct routine *routine, enum at_return need, unsigned depth)
{
	struct allocator_role *role = roles_of(roles, routine);
	bool stores = role->allocator && role->allocator->kind == STORES_BLOCK;
	enum at_return own = stores ? RETURN_RESULT : need;

	if (role->at_return >= own || depth > PLANS_MAX_CHAIN)
		return;
	role->at_return = own;
	routine->ends_at_import_jump = false;
	if (plans_renew(roles->catalog, routine))
		g_ptr_array_add(roles->renewed, routine);
	mark_tail_callees(roles, routine, stores ? RETURN_STOP : need, depth + 1);
}

static const struct allocator *allocator_of(const struct roles *roles, struct routine *routine)
{
	const struct allocator *found = own_allocators_find(roles->own, routine);

	if (found)
		return found;
	for (const GSList *at = routine->symbols; at && (!found || found->kind == UNREADABLE);
	     at = at->next)
		found = allocators_find(((const struct symbol *)at->data)->name) ?: found;
	return found && found->kind >= ENDS_PROGRAM && !roles->follows_memory ? NULL : found;
}

static bool may_be_last_step(const struct routine *routine)
{
	for (const GSList *at = routine->symbols; at; at = at->next)
		if (allocators_may_end_in(((const struct symbol *)at->data)->name))
			return true;
	return false;
}

bool roles_add_module(struct roles *roles, const struct module *module)
{
	bool has_any = false;

	g_array_set_size(roles->all, module->first_number + module->count);
	if (module->role == ROLE_SYSTEM)
		return false;
	for (uint32_t i = 0; i < module->count; i++)
		roles_of(roles, &module->routines[i])->allocator =
			allocator_of(roles, &module->routines[i]);
	/* A copy, since marking adds names. */
	g_autoptr(GList) names = g_hash_table_get_keys(roles->imports);

	for (const GList *at = names; at; at = at->next)
		mark_export(roles, module, at->data,
			    GPOINTER_TO_UINT(g_hash_table_lookup(roles->imports, at->data)), 0);
	for (uint32_t i = 0; i < module->count; i++) {
		struct routine *routine = &module->routines[i];
		const struct allocator *allocator = roles_of(roles, routine)->allocator;

		has_any |= allocators_hands_out(allocator);
		if ((allocator &&
		     (allocator->kind <= ALLOCATES_FOR_ITSELF || allocator->kind >= MAPS)) ||
		    may_be_last_step(routine))
			mark(roles, routine, RETURN_RESULT, 0);
	}
	return has_any;
}
