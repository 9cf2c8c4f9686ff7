#include "tracer/probe/markers.h"

#include "tracer/image/convention.h"
#include "tracer/image/lookup.h"
#include "tracer/probe/interned.h"

static const struct function *function_of(struct catalog *catalog, const struct module *module,
					  const struct usdt *usdt, bool is_focus)
{
	struct function *function = interned_function(catalog, usdt->name, module->name, is_focus);

	function->vaddr = function->vaddr ?: usdt->vaddr;
	function->in_library = module->is_library;
	function->soname = module->image->soname;
	return function;
}

static void add_operand(struct marker_site *site, const struct operand *operand)
{
	site->stops |= operand->kind == OPERAND_MEMORY || operand->base == insn_abi.stack_pointer;
	site->stops |= operand->base != NO_REGISTER && !insn_register_bit(operand->base);
	site->registers |= insn_register_bit(operand->base);
}

static struct marker_site site_of(const struct catalog *catalog, const struct marker *marker)
{
	const struct engine *engine = catalog->engine;
	enum cue_kind kind = marker->cue ? marker->cue->kind : CUE_NONE;
	struct marker_site site = {
		.vaddr = marker->usdt.vaddr,
		.number = catalog->markers->len,
		.is_at_returns = marker->cue && marker->cue->is_at_returns,
		.registers =
			kind == CUE_COMPILING
				? insn_register_bit(convention.arguments[marker->cue->argument])
				: 0,
		.stops = kind == CUE_NAMES_EXPIRE || kind == CUE_COMPILED ||
			 (marker->function && catalog_wants(catalog).stacks),
	};

	for (unsigned i = 0; marker->function && i < marker->usdt.operand_count; i++)
		add_operand(&site, &marker->usdt.operands[i]);
	for (unsigned i = 0;
	     (kind == CUE_ENTER || kind == CUE_LEAVE) && i < engine->name_operand_count; i++)
		add_operand(&site, &marker->usdt.operands[engine->name_operands[i]]);
	return site;
}

static void add_marker(struct catalog *catalog, const struct marker *marker)
{
	struct routine *host = module_find(marker->module, marker->usdt.vaddr);
	struct marker_site site = site_of(catalog, marker);

	if (marker->usdt.semaphore)
		g_array_append_val(marker->module->semaphores, marker->usdt.semaphore);
	if (!marker->function && marker->cue->kind == CUE_SEMAPHORE)
		return;
	g_array_append_val(catalog->markers, *marker);
	if (!host)
		return;
	if (!host->markers)
		host->markers = g_array_new(false, false, sizeof(site));
	g_array_append_val(host->markers, site);
	/* Its own return would end the method that it has just announced. */
	if (marker->cue && marker->cue->kind <= CUE_LEAVE)
		host->verdict.choice = CHOICE_NO;
}

static bool has_usdt(const GArray *probes, const char *name)
{
	for (guint i = 0; i < probes->len; i++)
		if (g_str_equal(g_array_index(probes, struct usdt, i).name, name))
			return true;
	return false;
}

static uint64_t locate(const struct cue *cue, const struct image *image)
{
	return cue->symbol ? lookup_symbol(image, cue->symbol) : cue->find(image);
}

/* Returns all the engine's cues, or none if one that it cannot do without is missing. */
static const struct cue *usable_cues(struct catalog *catalog, const struct module *module,
				     const GArray *probes)
{
	const struct cue *cues = module->is_engine ? catalog->engine->cues : NULL;

	if (cues && catalog->engine->cue_module &&
	    !g_str_equal(catalog->engine->cue_module, module->name))
		return NULL;
	for (const struct cue *cue = cues; cue && cue->kind; cue++) {
		if (cue->usdt ? has_usdt(probes, cue->usdt) : locate(cue, module->image))
			continue;
		omissions_add(catalog->omissions, "%s was built without %s, so %s", module->name,
			      cue->usdt ?: "symbols", cue->otherwise ?: "no method can be seen");
		if (!cue->otherwise)
			return NULL;
	}
	return cues;
}

static void add_usdt(struct catalog *catalog, struct module *module, const struct usdt *usdt,
		     const struct cue *cues)
{
	struct candidate candidate = { .module = module->name,
				       .soname = module->image->soname,
				       .is_usdt = true,
				       .spellings = &(struct spelling){ usdt->name, NULL },
				       .spelling_count = 1 };
	struct verdict verdict = selection_judge(catalog->selection, &candidate);
	struct marker marker = { *usdt, module, .cue = NULL };

	for (const struct cue *cue = cues; cue && cue->kind; cue++)
		marker.cue = g_strcmp0(cue->usdt, usdt->name) ? marker.cue : cue;
	if (verdict.choice != CHOICE_NO)
		marker.function = function_of(catalog, module, usdt, verdict.is_focus);
	if (marker.cue || marker.function)
		add_marker(catalog, &marker);
}

void markers_find(struct catalog *catalog, struct module *module)
{
	if (!module->is_engine && !selection_names_usdt(catalog->selection))
		return;
	g_autoptr(GArray) probes = usdt_read(module->image);
	const struct cue *cues = usable_cues(catalog, module, probes);

	for (guint i = 0; i < probes->len; i++)
		add_usdt(catalog, module, &g_array_index(probes, struct usdt, i), cues);
	for (const struct cue *cue = cues; cue && cue->kind; cue++) {
		struct marker marker = { .usdt.vaddr = cue->usdt ? 0 : locate(cue, module->image),
					 .module = module,
					 .cue = cue };

		if (marker.usdt.vaddr)
			add_marker(catalog, &marker);
	}
}

void markers_note_planted(struct catalog *catalog, const struct plan *plan)
{
	for (guint i = 0; plan->request.markers && i < plan->moved->len; i++) {
		const struct moved *moved = &g_array_index(plan->moved, struct moved, i);

		if (!(moved->sites & SITE_BIT(SITE_MARKER)))
			continue;
		uint32_t number =
			g_array_index(plan->request.markers, struct marker_site, moved->marker)
				.number;
		struct marker *marker = &g_array_index(catalog->markers, struct marker, number);

		marker->is_planted = true;
		marker->is_trap = moved->is_trap;
	}
}

/* One name may have many sites, and is listed by the worst of them. */
static GHashTable *judge_selected(const struct catalog *catalog)
{
	GHashTable *kinds = g_hash_table_new(NULL, NULL);

	for (guint i = 0; i < catalog->markers->len; i++) {
		const struct marker *marker = &g_array_index(catalog->markers, struct marker, i);
		int kind = !marker->is_planted ? PROBE_SKIP
			   : marker->is_trap   ? PROBE_TRAP
					       : PROBE_JUMP;

		kind = MAX(kind, GPOINTER_TO_INT(g_hash_table_lookup(kinds, marker->function)));
		if (marker->function)
			g_hash_table_insert(kinds, (void *)marker->function, GINT_TO_POINTER(kind));
	}
	return kinds;
}

void markers_tally(struct catalog *catalog, struct stats *stats)
{
	g_autoptr(GHashTable) kinds = judge_selected(catalog);
	GHashTableIter iter;
	void *kind;

	for (g_hash_table_iter_init(&iter, kinds); g_hash_table_iter_next(&iter, NULL, &kind);)
		++*(GPOINTER_TO_INT(kind) == PROBE_SKIP ? &stats->skipped : &stats->functions);
	for (guint i = 0; i < catalog->markers->len; i++) {
		const struct marker *marker = &g_array_index(catalog->markers, struct marker, i);

		if (marker->is_planted)
			++*(marker->is_trap ? &stats->trap_sites : &stats->jump_sites);
		else if (marker->function)
			omissions_add(catalog->omissions, "a site of %s has no room for a probe",
				      marker->usdt.name);
		else
			omissions_add(catalog->omissions, "%s has no room for a probe, so %s",
				      marker->module->name,
				      marker->cue->otherwise ?: "methods may be missing or wrong");
	}
}

void markers_list(struct catalog *catalog, GArray *listings)
{
	static const char *const reasons[] = { [PROBE_TRAP] = "no jump was planted",
					       [PROBE_SKIP] = "no room for a probe",
					       [PROBE_USDT] = "traced only when -e names it" };
	g_autoptr(GHashTable) kinds = judge_selected(catalog);
	g_autoptr(GHashTable) listed = g_hash_table_new(NULL, NULL);

	for (guint i = 0; i < catalog->modules->len; i++) {
		const struct module *module = catalog->modules->pdata[i];
		g_autoptr(GArray) probes = usdt_read(module->image);

		for (guint j = 0; j < probes->len; j++) {
			const struct function *function = function_of(
				catalog, module, &g_array_index(probes, struct usdt, j), false);
			void *found;
			bool is_selected =
				g_hash_table_lookup_extended(kinds, function, NULL, &found);
			enum probe_kind kind = is_selected ? GPOINTER_TO_INT(found) : PROBE_USDT;
			struct listing listing = { function, kind, reasons[kind] };

			if ((is_selected || selection_is_default(catalog->selection)) &&
			    g_hash_table_add(listed, (void *)function))
				g_array_append_val(listings, listing);
		}
	}
}
