#include "tracer/probe/layout.h"

static void free_load(gpointer data)
{
	struct load *load = data;

	g_free(load->probes);
	g_array_unref(load->changed);
	g_free(load);
}

struct layout *layout_new(struct catalog *catalog)
{
	struct layout *layout = g_new(struct layout, 1);

	layout->catalog = catalog;
	layout->loads = g_ptr_array_new_with_free_func(free_load);
	layout->imports = g_hash_table_new(g_str_hash, g_str_equal);
	layout->tail_imports = g_hash_table_new(g_str_hash, g_str_equal);
	return layout;
}

static void copy_name(gpointer name, G_GNUC_UNUSED gpointer value, gpointer set)
{
	g_hash_table_add(set, name);
}

struct layout *layout_copy(const struct layout *layout)
{
	struct layout *copy = layout_new(layout->catalog);

	for (guint i = 0; i < layout->loads->len; i++) {
		struct load *load = g_memdup2(layout->loads->pdata[i], sizeof(*load));

		load->probes = g_memdup2(load->probes, load->module->count * sizeof(struct probe));
		load->changed = g_array_copy(load->changed);
		g_ptr_array_add(copy->loads, load);
	}
	g_hash_table_foreach(layout->imports, copy_name, copy->imports);
	g_hash_table_foreach(layout->tail_imports, copy_name, copy->tail_imports);
	return copy;
}

void layout_free(struct layout *layout)
{
	if (!layout)
		return;
	g_ptr_array_unref(layout->loads);
	g_hash_table_unref(layout->imports);
	g_hash_table_unref(layout->tail_imports);
	g_free(layout);
}

static void ask(GArray *needs, struct load *load, struct routine *routine, enum coverage coverage)
{
	struct probe *probe = &load->probes[routine->index];
	struct need need = { load, routine, coverage };

	if (probe->asked > coverage)
		return;
	probe->asked = coverage + 1;
	g_array_append_val(needs, need);
}

/* Being called by name, or jumped to, shows that it is code. */
static void ask_for_callee(GArray *needs, struct load *load, struct routine *routine)
{
	ask(needs, load, routine,
	    routine->verdict.choice >= CHOICE_YES ? COVER_CALLS : COVER_EXITS);
}

static void ask_for_export(GArray *needs, struct load *load, const char *name, bool is_tail_call)
{
	for (GSList *at = g_hash_table_lookup(load->module->exports, name); at; at = at->next) {
		struct routine *routine = at->data;

		if (is_tail_call)
			ask_for_callee(needs, load, routine);
		else if (routine->verdict.choice != CHOICE_NO)
			ask(needs, load, routine, COVER_CALLS);
	}
}

static void add_import(struct layout *layout, GArray *needs, const char *name, bool is_tail_call)
{
	if (!g_hash_table_add(is_tail_call ? layout->tail_imports : layout->imports, (char *)name))
		return;
	for (guint i = 0; i < layout->loads->len; i++) {
		struct load *load = layout->loads->pdata[i];

		if (load->module->role != ROLE_SYSTEM || is_tail_call)
			ask_for_export(needs, load, name, is_tail_call);
	}
}

static void ask_for_tail_callees(struct layout *layout, GArray *needs, struct load *load,
				 const struct plan *plan)
{
	const struct module *module = load->module;

	for (guint i = 0; i < plan->tail_callees->len; i++)
		ask_for_callee(needs, load,
			       &module->routines[g_array_index(plan->tail_callees, uint32_t, i)]);
	/* A heap profile needs no durations, so the jump may as well end the call. */
	if (catalog_wants(layout->catalog).only_heap &&
	    !module->routines[plan->request.function].returns_blocks)
		return;
	for (guint i = 0; i < plan->tail_slots->len; i++) {
		const struct slot *slot = g_hash_table_lookup(
			module->image->slots,
			GSIZE_TO_POINTER(g_array_index(plan->tail_slots, uint64_t, i)));

		if (slot && slot->name)
			add_import(layout, needs, slot->name, true);
		else if (slot)
			for (GSList *at = g_hash_table_lookup(module->resolvers,
							      GSIZE_TO_POINTER(slot->resolver));
			     at; at = at->next)
				ask_for_callee(needs, load, at->data);
	}
}

static void want(struct load *load, uint32_t index, const struct plan *plan)
{
	struct probe *probe = &load->probes[index];

	if (probe->is_changed && probe->wanted)
		load->stub_bytes -= probe->wanted->stub_size;
	probe->wanted = plan && plan->moved->len ? plan : NULL;
	if (!probe->is_changed && probe->wanted != probe->planted) {
		probe->is_changed = true;
		g_array_append_val(load->changed, index);
	}
	if (probe->is_changed && probe->wanted)
		load->stub_bytes += probe->wanted->stub_size;
}

/* Takes the widest plan that is not refused. */
static void satisfy(struct layout *layout, GArray *needs, struct need need)
{
	struct probe *probe = &need.load->probes[need.routine->index];

	if (probe->asked != need.coverage + 1 || probe->is_dropped)
		return;
	if (module_range(need.routine)->is_retired)
		need.coverage = COVER_HIDDEN;
	for (int coverage = need.coverage; coverage >= COVER_HIDDEN; coverage--) {
		const struct plan *plan =
			catalog_plan(layout->catalog, need.routine, coverage, probe->is_demoted);

		if (coverage == COVER_CALLS && plan->refusal)
			catalog_skip(need.routine, plan_refusal_text(plan->refusal));
		if (plan->refusal)
			continue;
		want(need.load, need.routine->index, plan);
		ask_for_tail_callees(layout, needs, need.load, plan);
		return;
	}
}

static void satisfy_all(struct layout *layout, GArray *needs)
{
	for (guint i = 0; i < needs->len; i++)
		satisfy(layout, needs, g_array_index(needs, struct need, i));
}

static void ask_for_selected(GArray *needs, struct load *load)
{
	for (uint32_t i = 0; i < load->module->count; i++) {
		struct routine *routine = &load->module->routines[i];
		const struct range *range = module_range(routine);
		enum choice choice = routine->verdict.choice;

		if (choice == CHOICE_NAMED || routine->allocator ||
		    (choice == CHOICE_YES && range->is_vouched))
			ask(needs, load, routine, COVER_CALLS);
		else if (choice == CHOICE_YES)
			catalog_skip(routine, plan_refusal_text(REFUSE_MAY_BE_DATA));
		else if (range->has_hidden_sites && range->is_vouched)
			ask(needs, load, routine, COVER_HIDDEN);
		/* Generated code with no entry of its own ends calls that started elsewhere. */
		if (routine->markers || layout_is_generated(load))
			ask(needs, load, routine,
			    range->is_fragment && !routine->markers ? COVER_EXITS : COVER_HIDDEN);
	}
}

static void ask_for_known_imports(GArray *needs, struct load *load, GHashTable *names,
				  bool is_tail_call)
{
	GHashTableIter iter;
	gpointer name;

	g_hash_table_iter_init(&iter, names);
	while (g_hash_table_iter_next(&iter, &name, NULL))
		ask_for_export(needs, load, name, is_tail_call);
}

uint64_t layout_end_of(const struct module *module)
{
	const GArray *texts = module->image->code.texts;
	const struct segment *last = &g_array_index(texts, struct segment, texts->len - 1);

	return insn_abi.reaches_data_further ? last->vaddr + last->size : module->image->end;
}

struct load *layout_add(struct layout *layout, struct module *module, uint64_t bias)
{
	g_autoptr(GArray) needs = g_array_new(false, false, sizeof(struct need));
	struct load *load = g_new(struct load, 1);

	*load = (struct load){
		.module = module,
		.bias = bias,
		.start = module->image->start + bias,
		.end = layout_end_of(module) + bias,
		.probes = g_new0(struct probe, module->count),
		.changed = g_array_new(false, false, sizeof(uint32_t)),
	};
	g_ptr_array_insert(layout->loads, (int)layout_rank(layout, load->start), load);
	ask_for_selected(needs, load);
	catalog_plan_ahead(layout->catalog, needs);
	if (g_hash_table_size(module->exports)) {
		ask_for_known_imports(needs, load, layout->imports, false);
		ask_for_known_imports(needs, load, layout->tail_imports, true);
	}
	for (guint i = 0; module->role == ROLE_PROGRAM && i < module->image->imports->len; i++)
		add_import(layout, needs, module->image->imports->pdata[i], false);
	satisfy_all(layout, needs);
	return load;
}

struct load *layout_add_generated(struct layout *layout, struct image *image, const char *name)
{
	struct module *module = catalog_add_generated(layout->catalog, image, name);

	return module ? layout_add(layout, module, 0) : NULL;
}

void layout_remove(struct layout *layout, struct load *load)
{
	g_ptr_array_remove(layout->loads, load);
}

void layout_demote(struct layout *layout, struct load *load, struct routine *routine)
{
	g_autoptr(GArray) needs = g_array_new(false, false, sizeof(struct need));
	struct probe *probe = &load->probes[routine->index];

	if (!probe->asked)
		return;
	probe->is_demoted = true;
	probe->is_dropped = layout->catalog->tactics == TACTICS_JUMP;
	want(load, routine->index, NULL);
	satisfy(layout, needs, (struct need){ load, routine, probe->asked - 1 });
	satisfy_all(layout, needs);
}

void layout_replan(struct layout *layout, const GPtrArray *routines)
{
	g_autoptr(GArray) needs = g_array_new(false, false, sizeof(struct need));

	for (guint i = 0; i < layout->loads->len; i++) {
		struct load *load = layout->loads->pdata[i];

		for (guint j = 0; j < routines->len; j++) {
			struct routine *routine = routines->pdata[j];
			int asked = routine->module == load->module
					    ? load->probes[routine->index].asked
					    : 0;

			if (asked)
				satisfy(layout, needs, (struct need){ load, routine, asked - 1 });
		}
	}
	satisfy_all(layout, needs);
}

void layout_drop(struct load *load, const struct routine *routine)
{
	load->probes[routine->index].is_dropped = true;
	want(load, routine->index, NULL);
}

bool layout_has_changes(const struct layout *layout)
{
	for (guint i = 0; i < layout->loads->len; i++)
		if (((struct load *)layout->loads->pdata[i])->changed->len)
			return true;
	return false;
}

guint layout_rank(const struct layout *layout, uint64_t addr)
{
	guint low = 0, high = layout->loads->len;

	while (low < high) {
		guint middle = low + (high - low) / 2;

		if (addr >= ((const struct load *)layout->loads->pdata[middle])->end)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

struct load *layout_find(const struct layout *layout, uint64_t addr)
{
	guint rank = layout_rank(layout, addr);
	struct load *load = rank < layout->loads->len ? layout->loads->pdata[rank] : NULL;

	return load && addr >= load->start ? load : NULL;
}

struct routine *layout_find_routine(const struct layout *layout, uint64_t addr, struct load **load)
{
	struct load *found = layout_find(layout, addr);

	if (load)
		*load = found;
	return found ? module_find(found->module, addr - found->bias) : NULL;
}
