#include "tracer/feature/managed/runtime_probes.h"

#include "tracer/catalog/markers.h"
#include "tracer/image/convention.h"
#include "tracer/image/lookup.h"

struct search {
	struct catalog *catalog;
	struct module *module;
	const struct runtime *runtime;
	const struct feature *feature;
	const GArray *notes; /* struct usdt */
};

static struct marker_site site_of(const struct runtime *runtime, const struct runtime_probe *probe,
				  const struct usdt *usdt)
{
	bool names_method =
		probe->kind == RUNTIME_PROBE_ENTER || probe->kind == RUNTIME_PROBE_LEAVE;
	struct marker_site site = {
		.is_at_returns = probe->is_at_returns,
		.stops = probe->kind == RUNTIME_PROBE_NAMES_EXPIRE ||
			 probe->kind == RUNTIME_PROBE_COMPILED,
	};

	if (probe->kind == RUNTIME_PROBE_COMPILING || probe->kind == RUNTIME_PROBE_SUBJECT)
		site.registers = insn_register_bit(convention.arguments[probe->argument]);
	for (unsigned i = 0; names_method && i < runtime->name_operand_count; i++)
		markers_capture_operand(&site, &usdt->operands[runtime->name_operands[i]]);
	return site;
}

static void add(const struct search *search, const struct runtime_probe *probe,
		const struct usdt *usdt)
{
	struct routine *host = module_find(search->module, usdt->vaddr);

	if (probe->kind == RUNTIME_PROBE_SEMAPHORE) {
		if (usdt->semaphore)
			g_array_append_val(search->module->semaphores, usdt->semaphore);
		return;
	}
	markers_add(search->catalog, search->module, usdt, site_of(search->runtime, probe, usdt),
		    search->feature, probe);
	/* If that function were traced, its return would end the method that it has announced. */
	if (host && probe->kind <= RUNTIME_PROBE_LEAVE)
		host->match.level = MATCH_NO;
}

/* Returns an array of struct usdt: one for each place where the probe is. */
static GArray *locate(const struct search *search, const struct runtime_probe *probe)
{
	const struct image *image = search->module->image;
	GArray *places = g_array_new(false, false, sizeof(struct usdt));
	struct usdt bare = { 0 };

	for (guint i = 0; probe->usdt && i < search->notes->len; i++)
		if (g_str_equal(g_array_index(search->notes, struct usdt, i).name, probe->usdt))
			g_array_append_val(places, g_array_index(search->notes, struct usdt, i));
	if (!probe->usdt)
		bare.vaddr =
			probe->symbol ? lookup_symbol(image, probe->symbol) : probe->find(image);
	if (bare.vaddr)
		g_array_append_val(places, bare);
	return places;
}

/* False if a probe that the runtime cannot do without is missing. */
static bool has_needed_probes(const struct search *search)
{
	for (const struct runtime_probe *probe = search->runtime->probes; probe->kind; probe++) {
		g_autoptr(GArray) places = locate(search, probe);

		if (places->len || probe->kind == RUNTIME_PROBE_SEMAPHORE)
			continue;
		omissions_add(search->catalog->omissions, "%s was built without %s, so %s",
			      search->module->name, probe->usdt ?: "symbols",
			      probe->otherwise ?: "no method can be seen");
		if (!probe->otherwise)
			return false;
	}
	return true;
}

void runtime_probes_add(struct catalog *catalog, struct module *module,
			const struct runtime *runtime, const struct feature *feature)
{
	if (!runtime->probes ||
	    (runtime->probe_module && !g_str_equal(runtime->probe_module, module->name)))
		return;
	g_autoptr(GArray) notes = usdt_read(module->image);
	struct search search = { catalog, module, runtime, feature, notes };

	if (!has_needed_probes(&search))
		return;
	for (const struct runtime_probe *probe = runtime->probes; probe->kind; probe++) {
		g_autoptr(GArray) places = locate(&search, probe);

		for (guint i = 0; i < places->len; i++)
			add(&search, probe, &g_array_index(places, struct usdt, i));
	}
}
