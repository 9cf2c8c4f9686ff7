/* -e 'usdt:...': shows each firing of a USDT probe as a call that takes no time. */
#include "tracer/catalog/functions.h"
#include "tracer/events/site_values.h"
#include "tracer/feature/options.h"
#include "tracer/feature/usdt/operands.h"
#include "tracer/image/declaration.h"
#include "tracer/query/routes.h"
#include "tracer/trace/listing.h"
#include "tracer/value/arguments.h"

#define PREFIX "usdt:"

/* What a marker means. */
struct probe_site {
	const struct function *function;
	struct signature *signature;
	GArray *routes;
};

struct usdt_events {
	struct feature feature;
	struct catalog *catalog;
	const struct feature_options *options;
	GHashTable *declared; /* a probe's name to its struct signature from --signature */
	GHashTable *typed; /* the names among those that a selected probe has */
	GPtrArray *types;
	GPtrArray *sites;
};

static const struct function *function_of(struct catalog *catalog, const struct module *module,
					  const struct usdt *usdt, bool is_focus)
{
	struct function *function =
		functions_named_only(catalog, usdt->name, module->name, is_focus);

	function->vaddr = function->vaddr ?: usdt->vaddr;
	function->in_library = module->is_library;
	function->soname = module->image->soname;
	return function;
}

static void free_site(void *data)
{
	struct probe_site *site = data;

	signature_free(site->signature);
	g_clear_pointer(&site->routes, g_array_unref);
	g_free(site);
}

static struct marker_site plan_site(const struct usdt_events *events, const struct usdt *usdt,
				    const struct probe_site *site)
{
	struct wants wants = { recipe_new(), .max_string = MAX(events->options->max_string, 1) };
	bool stops = false;

	for (unsigned i = 0; i < usdt->operand_count; i++) {
		stops |= operands_need_stop(&usdt->operands[i]);
		value_recipes_add(&wants,
				  &g_array_index(site->signature->parameters, struct parameter, i),
				  WORDING_MEANT);
	}
	routes_want(site->routes, ROOT_PARAMETER, &wants);
	if (events->options->stacks)
		recipe_copy_stack(wants.recipe);
	uint32_t recipe = recipes_add(events->catalog->recipes, wants.recipe, RECIPE_END);

	return (struct marker_site){ .registers = wants.registers,
				     .recipe = recipe == RECIPE_END ? 0 : recipe,
				     .stops = stops };
}

static void add_if_selected(struct usdt_events *events, struct module *module,
			    const struct usdt *usdt)
{
	struct candidate candidate = { .module = module->name,
				       .soname = module->image->soname,
				       .prefix = PREFIX,
				       .spellings = &(struct spelling){ usdt->name, NULL },
				       .spelling_count = 1 };
	struct match match = selection_judge(events->catalog->selection, &candidate);

	if (match.level == MATCH_NO)
		return;
	struct probe_site *site = g_new(struct probe_site, 1);

	site->function = function_of(events->catalog, module, usdt, match.is_focus);
	site->signature = operands_sign(usdt, g_hash_table_lookup(events->declared, usdt->name),
					events->types);
	site->routes = fitting_routes(events->options->query, site->function, site->signature);
	g_hash_table_add(events->typed, (char *)site->function->name);
	g_ptr_array_add(events->sites, site);
	markers_add(events->catalog, module, usdt, plan_site(events, usdt, site), &events->feature,
		    site);
}

static void on_module(struct feature *feature, struct module *module)
{
	g_autoptr(GArray) notes = usdt_read(module->image);

	for (guint i = 0; i < notes->len; i++)
		add_if_selected((struct usdt_events *)feature, module,
				&g_array_index(notes, struct usdt, i));
}

/* Fills in the constants that stand for what only the stopped thread can tell. */
static void read_by_stop(const struct probe_site *site, struct thread *thread,
			 const struct marker *marker, uint64_t sp)
{
	for (unsigned i = 0; i < marker->usdt.operand_count; i++) {
		struct parameter *parameter =
			&g_array_index(site->signature->parameters, struct parameter, i);

		if (operands_need_stop(&marker->usdt.operands[i]))
			parameter->piece_count = site_values_operand(thread, marker, sp, i,
								     &parameter->pieces->where);
		for (guint j = 0; site->routes && j < site->routes->len; j++)
			if (g_array_index(site->routes, struct route, j).start.name ==
				    parameter->name &&
			    !parameter->is_indirect)
				g_array_index(site->routes, struct route, j).start = *parameter;
	}
}

static void on_marker(struct feature *feature, struct thread *thread, const struct marker *marker,
		      uint64_t sp)
{
	const struct probe_site *site = marker->meanings[feature->slot];
	struct value_source source =
		site_values_of(thread, pairing_level(&thread->stream.pairing, sp));
	g_autoptr(GString) detail = g_string_new(NULL);

	/* Its arguments are shown even where strings are not. */
	source.max_string = MAX(((struct usdt_events *)feature)->options->max_string, 1);
	if (source.regs)
		read_by_stop(site, thread, marker, sp);
	arguments_put(detail, site->signature, &source, false);
	routes_put(detail, site->routes, source, NULL);
	pairing_settle(&thread->stream.pairing, HOW_RETURN);
	pairing_instant(&thread->stream.pairing, site->function, sp, detail->str);
}

/* Each selected probe's function, to the enum probe_kind of the worst of its sites. */
static GHashTable *find_kinds(const struct usdt_events *events)
{
	const GPtrArray *markers = events->catalog->markers;
	GHashTable *kinds = g_hash_table_new(NULL, NULL);

	for (guint i = 0; i < markers->len; i++) {
		const struct marker *marker = markers->pdata[i];
		const struct probe_site *site = marker->meanings[events->feature.slot];
		void *function = site ? (void *)site->function : NULL;
		int kind = !marker->is_planted ? PROBE_SKIP
			   : marker->is_trap   ? PROBE_TRAP
					       : PROBE_JUMP;

		kind = MAX(kind, GPOINTER_TO_INT(g_hash_table_lookup(kinds, function)));
		if (function)
			g_hash_table_insert(kinds, function, GINT_TO_POINTER(kind));
	}
	return kinds;
}

static void count(struct feature *feature, struct stats *stats)
{
	struct catalog *catalog = ((struct usdt_events *)feature)->catalog;
	g_autoptr(GHashTable) kinds = find_kinds((struct usdt_events *)feature);
	GHashTableIter iter;
	void *kind;

	for (g_hash_table_iter_init(&iter, kinds); g_hash_table_iter_next(&iter, NULL, &kind);)
		++*(GPOINTER_TO_INT(kind) == PROBE_SKIP ? &stats->skipped : &stats->functions);
	for (guint i = 0; i < catalog->markers->len; i++) {
		const struct marker *marker = catalog->markers->pdata[i];

		if (marker->meanings[feature->slot] && !marker->is_planted)
			omissions_add(catalog->omissions, "a site of %s has no room for a probe",
				      marker->usdt.name);
	}
}

/* With no -e, the probes that are not selected are listed too. */
static void list(struct feature *feature, GArray *listings)
{
	static const char *const reasons[] = { [PROBE_TRAP] = "no jump was planted",
					       [PROBE_SKIP] = "no room for a probe",
					       [PROBE_USDT] = "traced only when -e names it" };
	struct catalog *catalog = ((struct usdt_events *)feature)->catalog;
	g_autoptr(GHashTable) kinds = find_kinds((struct usdt_events *)feature);
	g_autoptr(GHashTable) listed = g_hash_table_new(NULL, NULL);

	for (guint i = 0; i < catalog->modules->len; i++) {
		const struct module *module = catalog->modules->pdata[i];
		g_autoptr(GArray) notes = usdt_read(module->image);

		for (guint j = 0; j < notes->len; j++) {
			const struct function *function = function_of(
				catalog, module, &g_array_index(notes, struct usdt, j), false);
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

static void warn(struct feature *feature, GPtrArray *warnings)
{
	const struct usdt_events *events = (struct usdt_events *)feature;
	g_autoptr(GList) names = g_hash_table_get_keys(events->declared);

	for (const GList *at = names; at; at = at->next)
		if (g_str_has_prefix(at->data, PREFIX) &&
		    !g_hash_table_contains(events->typed, at->data))
			g_ptr_array_add(warnings,
					g_strdup_printf("--signature names %s, which is not traced",
							(const char *)at->data));
}

static void free_events(struct feature *feature)
{
	struct usdt_events *events = (struct usdt_events *)feature;

	g_ptr_array_unref(events->sites);
	g_hash_table_unref(events->declared);
	g_hash_table_unref(events->typed);
	g_ptr_array_unref(events->types);
	g_free(events);
}

feature_adder usdt_feature_add;

bool usdt_feature_add(struct catalog *catalog, const struct feature_options *options,
		      GError **error)
{
	struct usdt_events *events = g_new(struct usdt_events, 1);
	bool is_selected = selection_has_prefix(catalog->selection, PREFIX);

	*events = (struct usdt_events){
		.feature = { .free = free_events,
			     .on_module = is_selected ? on_module : NULL,
			     .count = count,
			     .list = list,
			     .warn = warn,
			     .on_marker = on_marker },
		.catalog = catalog,
		.options = options,
		.declared = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
						  (GDestroyNotify)signature_free),
		.typed = g_hash_table_new(g_str_hash, g_str_equal),
		.types = signature_new_types(),
		.sites = g_ptr_array_new_with_free_func(free_site),
	};
	catalog->needs.register_values |= is_selected;
	catalog->needs.copies |= is_selected;
	features_add(&catalog->features, &events->feature);
	for (guint i = 0; i < options->signatures->len; i++) {
		char *name;
		struct signature *signature = declaration_parse(options->signatures->pdata[i],
								events->types, &name, error);

		if (!signature)
			return false;
		g_hash_table_insert(events->declared, name, signature);
	}
	return true;
}
