#include "tracer/patch/loaded_modules.h"

#include "disasm/survey/evidence.h"
#include "tracer/catalog/plans.h"
#include "tracer/patch/undo/undo_log.h"

/* Some coverage that a function of a loaded module has been found to need. */
struct need {
	struct loaded_module *loaded;
	struct routine *routine;
	enum coverage coverage;
};

static void free_module(gpointer data)
{
	struct loaded_module *loaded = data;

	g_free(loaded->probes);
	g_clear_pointer(&loaded->digests, g_array_unref);
	g_array_unref(loaded->changed);
	g_free(loaded);
}

struct loaded_modules *loaded_modules_new(struct catalog *catalog)
{
	struct loaded_modules *modules = g_new(struct loaded_modules, 1);

	modules->catalog = catalog;
	modules->all = g_ptr_array_new_with_free_func(free_module);
	modules->imports = g_hash_table_new(g_str_hash, g_str_equal);
	modules->tail_imports = g_hash_table_new(g_str_hash, g_str_equal);
	return modules;
}

static void copy_name(gpointer name, G_GNUC_UNUSED gpointer value, gpointer set)
{
	g_hash_table_add(set, name);
}

struct loaded_modules *loaded_modules_copy(const struct loaded_modules *modules)
{
	struct loaded_modules *copy = loaded_modules_new(modules->catalog);

	for (guint i = 0; i < modules->all->len; i++) {
		struct loaded_module *loaded = g_memdup2(modules->all->pdata[i], sizeof(*loaded));

		loaded->probes =
			g_memdup2(loaded->probes, loaded->module->count * sizeof(struct probe));
		loaded->changed = g_array_copy(loaded->changed);
		loaded->digests = loaded->digests ? g_array_copy(loaded->digests) : NULL;
		g_ptr_array_add(copy->all, loaded);
	}
	g_hash_table_foreach(modules->imports, copy_name, copy->imports);
	g_hash_table_foreach(modules->tail_imports, copy_name, copy->tail_imports);
	return copy;
}

void loaded_modules_free(struct loaded_modules *modules)
{
	if (!modules)
		return;
	g_ptr_array_unref(modules->all);
	g_hash_table_unref(modules->imports);
	g_hash_table_unref(modules->tail_imports);
	g_free(modules);
}

static void ask(GArray *needs, struct loaded_module *loaded, struct routine *routine,
		enum coverage coverage)
{
	struct probe *probe = &loaded->probes[routine->index];
	struct need need = { loaded, routine, coverage };

	if (probe->asked > coverage)
		return;
	probe->asked = coverage + 1;
	g_array_append_val(needs, need);
}

/* Being called by name, or jumped to, shows that it is code. */
static void ask_for_callee(GArray *needs, struct loaded_module *loaded, struct routine *routine)
{
	ask(needs, loaded, routine, routine->match.level >= MATCH_YES ? COVER_CALLS : COVER_EXITS);
}

/* An import may be a table that has a function's symbol. */
static void ask_for_imported(GArray *needs, struct loaded_module *loaded, struct routine *routine)
{
	if (routine->match.level != MATCH_NAMED && !module_range(routine)->is_known_code &&
	    evidence_suggests_data(module_unpack(loaded->module), module_range(routine)))
		module_skip(routine, module_doubt(routine));
	else
		ask(needs, loaded, routine, COVER_CALLS);
}

static void ask_for_export(GArray *needs, struct loaded_module *loaded, const char *name,
			   bool is_tail_call)
{
	for (GSList *at = g_hash_table_lookup(loaded->module->exports, name); at; at = at->next) {
		struct routine *routine = at->data;

		if (is_tail_call)
			ask_for_callee(needs, loaded, routine);
		else if (routine->match.level != MATCH_NO)
			ask_for_imported(needs, loaded, routine);
	}
}

static void add_import(struct loaded_modules *modules, GArray *needs, const char *name,
		       bool is_tail_call)
{
	if (!g_hash_table_add(is_tail_call ? modules->tail_imports : modules->imports,
			      (char *)name))
		return;
	for (guint i = 0; i < modules->all->len; i++) {
		struct loaded_module *loaded = modules->all->pdata[i];

		if (loaded->module->role != ROLE_SYSTEM || is_tail_call)
			ask_for_export(needs, loaded, name, is_tail_call);
	}
}

static void ask_for_tail_callees(struct loaded_modules *modules, GArray *needs,
				 struct loaded_module *loaded, const struct plan *plan)
{
	const struct module *module = loaded->module;

	for (guint i = 0; i < plan->tail_callee_count; i++)
		ask_for_callee(needs, loaded, &module->routines[plan->tail_callees[i]]);
	if (module->routines[plan->request.function].ends_at_import_jump)
		return;
	for (guint i = 0; i < plan->tail_slot_count; i++) {
		const struct slot *slot = g_hash_table_lookup(
			module->image->slots, GSIZE_TO_POINTER(plan->tail_slots[i]));

		if (slot && slot->name)
			add_import(modules, needs, slot->name, true);
		else if (slot)
			for (GSList *at = g_hash_table_lookup(module->resolvers,
							      GSIZE_TO_POINTER(slot->resolver));
			     at; at = at->next)
				ask_for_callee(needs, loaded, at->data);
	}
}

static void want(struct loaded_module *loaded, uint32_t index, const struct plan *plan)
{
	struct probe *probe = &loaded->probes[index];

	if (probe->is_changed && probe->wanted) {
		loaded->stub_bytes -= probe->wanted->stub_size;
		loaded->undo_count -= probe->wanted->patch_count;
	}
	probe->wanted = plan && plan->moved_count ? plan : NULL;
	if (!probe->is_changed && probe->wanted != probe->planted) {
		probe->is_changed = true;
		g_array_append_val(loaded->changed, index);
	}
	if (probe->is_changed && probe->wanted) {
		loaded->stub_bytes += probe->wanted->stub_size;
		loaded->undo_count += probe->wanted->patch_count;
	}
}

/* Takes the widest plan that is not refused. */
static void satisfy(struct loaded_modules *modules, GArray *needs, struct need need)
{
	struct probe *probe = &need.loaded->probes[need.routine->index];

	if (probe->asked != need.coverage + 1 || probe->is_dropped)
		return;
	if (module_range(need.routine)->is_retired)
		need.coverage = COVER_HIDDEN;
	for (int coverage = need.coverage; coverage >= COVER_HIDDEN; coverage--) {
		const struct plan *plan =
			plans_get(modules->catalog, need.routine, coverage, probe->is_demoted);

		if (coverage == COVER_CALLS && plan->refusal)
			module_skip(need.routine, plan_refusal_text(plan->refusal));
		if (plan->refusal)
			continue;
		want(need.loaded, need.routine->index, plan);
		ask_for_tail_callees(modules, needs, need.loaded, plan);
		return;
	}
}

static void satisfy_all(struct loaded_modules *modules, GArray *needs)
{
	for (guint i = 0; i < needs->len; i++)
		satisfy(modules, needs, g_array_index(needs, struct need, i));
}

static void ask_for_selected(GArray *needs, struct loaded_module *loaded)
{
	for (uint32_t i = 0; i < loaded->module->count; i++) {
		struct routine *routine = &loaded->module->routines[i];
		const struct range *range = module_range(routine);

		if (module_is_selected(routine))
			ask(needs, loaded, routine, COVER_CALLS);
		else if (routine->match.level == MATCH_YES)
			module_skip(routine, module_doubt(routine));
		else if (range->has_hidden_sites && range->is_known_code)
			ask(needs, loaded, routine, COVER_HIDDEN);
		/* Generated code with no entry of its own ends calls that started elsewhere. */
		if (routine->markers || loaded_modules_is_generated(loaded))
			ask(needs, loaded, routine,
			    range->is_fragment && !routine->markers ? COVER_EXITS : COVER_HIDDEN);
	}
}

static void ask_for_known_imports(GArray *needs, struct loaded_module *loaded, GHashTable *names,
				  bool is_tail_call)
{
	GHashTableIter iter;
	gpointer name;

	g_hash_table_iter_init(&iter, names);
	while (g_hash_table_iter_next(&iter, &name, NULL))
		ask_for_export(needs, loaded, name, is_tail_call);
}

static void plan_ahead(struct catalog *catalog, const GArray *needs)
{
	struct plan_order *orders = g_new(struct plan_order, needs->len);

	for (guint i = 0; i < needs->len; i++) {
		const struct need *need = &g_array_index(needs, struct need, i);

		orders[i] = (struct plan_order){ need->routine, need->coverage };
	}
	plans_make_ahead(catalog, orders, needs->len);
	g_free(orders);
}

uint64_t loaded_modules_end_of(const struct module *module)
{
	const GArray *texts = module->image->code.texts;
	const struct segment *last = &g_array_index(texts, struct segment, texts->len - 1);

	return insn_abi.reaches_data_further ? last->vaddr + last->size : module->image->end;
}

struct loaded_module *loaded_modules_add(struct loaded_modules *modules, struct module *module,
					 uint64_t bias)
{
	g_autoptr(GArray) needs = g_array_new(false, false, sizeof(struct need));
	struct loaded_module *loaded = g_new(struct loaded_module, 1);

	*loaded = (struct loaded_module){
		.module = module,
		.bias = bias,
		.start = module->image->start + bias,
		.end = loaded_modules_end_of(module) + bias,
		.probes = g_new0(struct probe, module->count),
		.changed = g_array_new(false, false, sizeof(uint32_t)),
	};
	g_ptr_array_insert(modules->all, (int)loaded_modules_rank(modules, loaded->start), loaded);
	ask_for_selected(needs, loaded);
	plan_ahead(modules->catalog, needs);
	if (g_hash_table_size(module->exports)) {
		ask_for_known_imports(needs, loaded, modules->imports, false);
		ask_for_known_imports(needs, loaded, modules->tail_imports, true);
	}
	for (guint i = 0; module->role == ROLE_PROGRAM && i < module->image->imports->len; i++)
		add_import(modules, needs, module->image->imports->pdata[i], false);
	satisfy_all(modules, needs);
	module_pack(module);
	return loaded;
}

struct loaded_module *loaded_modules_add_generated(struct loaded_modules *modules,
						   struct image *image, const char *name)
{
	struct module *module = catalog_add_generated(modules->catalog, image, name);

	return module ? loaded_modules_add(modules, module, 0) : NULL;
}

void loaded_modules_remove(struct loaded_modules *modules, struct loaded_module *loaded)
{
	g_ptr_array_remove(modules->all, loaded);
}

void loaded_modules_demote(struct loaded_modules *modules, struct loaded_module *loaded,
			   struct routine *routine)
{
	g_autoptr(GArray) needs = g_array_new(false, false, sizeof(struct need));
	struct probe *probe = &loaded->probes[routine->index];

	if (!probe->asked)
		return;
	probe->is_demoted = true;
	probe->is_dropped = modules->catalog->probe_mode == PROBES_JUMP;
	want(loaded, routine->index, NULL);
	satisfy(modules, needs, (struct need){ loaded, routine, probe->asked - 1 });
	satisfy_all(modules, needs);
}

void loaded_modules_replan(struct loaded_modules *modules, const GPtrArray *routines)
{
	g_autoptr(GArray) needs = g_array_new(false, false, sizeof(struct need));

	for (guint i = 0; i < modules->all->len; i++) {
		struct loaded_module *loaded = modules->all->pdata[i];

		for (guint j = 0; j < routines->len; j++) {
			struct routine *routine = routines->pdata[j];
			int asked = routine->module == loaded->module
					    ? loaded->probes[routine->index].asked
					    : 0;

			if (asked)
				satisfy(modules, needs,
					(struct need){ loaded, routine, asked - 1 });
		}
	}
	satisfy_all(modules, needs);
}

void loaded_modules_reselect(struct loaded_modules *modules)
{
	g_autoptr(GArray) needs = g_array_new(false, false, sizeof(struct need));

	for (guint i = 0; i < modules->all->len; i++)
		ask_for_selected(needs, modules->all->pdata[i]);
	plan_ahead(modules->catalog, needs);
	satisfy_all(modules, needs);
}

void loaded_modules_drop(struct loaded_module *loaded, const struct routine *routine)
{
	loaded->probes[routine->index].is_dropped = true;
	want(loaded, routine->index, NULL);
}

uint64_t loaded_modules_room(const struct loaded_module *loaded)
{
	return loaded->stub_bytes ? loaded->stub_bytes + undo_log_size(loaded->undo_count) : 0;
}

guint loaded_modules_count_changes(const struct loaded_modules *modules)
{
	guint count = 0;

	for (guint i = 0; i < modules->all->len; i++)
		count += ((struct loaded_module *)modules->all->pdata[i])->changed->len;
	return count;
}

guint loaded_modules_rank(const struct loaded_modules *modules, uint64_t addr)
{
	guint low = 0, high = modules->all->len;

	while (low < high) {
		guint middle = low + (high - low) / 2;

		if (addr >= ((const struct loaded_module *)modules->all->pdata[middle])->end)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

struct loaded_module *loaded_modules_find(const struct loaded_modules *modules, uint64_t addr)
{
	guint rank = loaded_modules_rank(modules, addr);
	struct loaded_module *loaded = rank < modules->all->len ? modules->all->pdata[rank] : NULL;

	return loaded && addr >= loaded->start ? loaded : NULL;
}

struct routine *loaded_modules_find_routine(const struct loaded_modules *modules, uint64_t addr,
					    struct loaded_module **loaded)
{
	struct loaded_module *found = loaded_modules_find(modules, addr);

	if (loaded)
		*loaded = found;
	return found ? module_find(found->module, addr - found->bias) : NULL;
}
