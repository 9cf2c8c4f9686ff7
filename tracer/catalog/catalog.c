#include "tracer/catalog/catalog.h"

#include "disasm/shared.h"
#include "tracer/cache/digest.h"
#include "tracer/catalog/reading.h"
#include "tracer/image/elf_file.h"

struct catalog *catalog_new(struct selection *selection, enum probe_mode probe_mode,
			    unsigned watches)
{
	struct catalog *catalog = g_new0(struct catalog, 1);

	catalog->selection = selection;
	catalog->probe_mode = probe_mode;
	catalog->needs.watches =
		watches | WATCH_HAZARDS | (probe_mode == PROBES_JUMP ? 0 : WATCH_SIGTRAP);

	catalog->omissions = omissions_new();
	catalog->recipes = recipes_new();
	catalog->files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	catalog->arrivals = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	catalog->modules = g_ptr_array_new_with_free_func((GDestroyNotify)module_free);
	catalog->routines = g_ptr_array_new();
	catalog->named = g_ptr_array_new();
	catalog->named_only = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	catalog->library_spaces = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	catalog->markers = g_ptr_array_new_with_free_func(g_free);
	catalog->strings = g_string_chunk_new(1 << 12);
	catalog->old_plans = g_ptr_array_new_with_free_func((GDestroyNotify)plan_free);
	catalog->imported = g_hash_table_new(g_str_hash, g_str_equal);
	return catalog;
}

void catalog_free(struct catalog *catalog)
{
	if (!catalog)
		return;
	g_hash_table_unref(catalog->imported);
	g_ptr_array_unref(catalog->routines);
	g_ptr_array_unref(catalog->named);
	g_hash_table_unref(catalog->named_only);
	g_hash_table_unref(catalog->library_spaces);
	g_ptr_array_unref(catalog->markers);
	g_string_chunk_free(catalog->strings);
	features_clear(&catalog->features);
	g_ptr_array_unref(catalog->old_plans);
	g_ptr_array_unref(catalog->modules);
	g_hash_table_unref(catalog->files);
	g_hash_table_unref(catalog->arrivals);
	omissions_free(catalog->omissions);
	recipes_free(catalog->recipes);
	for (int i = 0; i < PARALLEL_MAX_WORKERS; i++)
		inspect_free(catalog->inspectors[i]);
	cache_free(catalog->cache);
	short_names_free(catalog->short_names);
	selection_free(catalog->selection);
	g_free(catalog);
}

struct inspector *catalog_inspector(struct catalog *catalog, unsigned worker)
{
	if (!catalog->inspectors[worker])
		catalog->inspectors[worker] = inspect_new();
	return catalog->inspectors[worker];
}

struct module *catalog_add(struct catalog *catalog, struct entry entry, struct module_origin origin,
			   const GError *error)
{
	const char *name = origin.name;
	const struct image *image = entry.image;
	const char *refusal = error ? error->message : NULL;

	if (image && image->has_text_relocations)
		refusal = "the loader rewrites its code";
	if (image && catalog->routines->len > SITE_MAX_FUNCTIONS / 2)
		refusal = "the trace has reached its limit of functions";
	if (refusal || !image) {
		omissions_add(catalog->omissions, "%s was not traced: %s", name, refusal);
		catalog->untraced_files++;
		debug_free(origin.debug);
		entry_clear(&entry);
		return NULL;
	}
	struct module *module = module_new(entry, origin);

	FEATURES_CALL(&catalog->features, classify_module, module);
	module_select(module, catalog->selection);
	if (module->role == ROLE_PROGRAM && module_may_hide_functions(module))
		omissions_add(
			catalog->omissions,
			"%s has neither symbols nor unwind tables, so a function that nothing "
			"calls directly may be missed",
			name);
	module->first_number = catalog->routines->len;
	for (uint32_t i = 0; i < module->count; i++)
		g_ptr_array_add(catalog->routines, &module->routines[i]);
	for (guint i = 0; module->role == ROLE_PROGRAM && i < image->imports->len; i++)
		g_hash_table_add(catalog->imported, image->imports->pdata[i]);
	g_ptr_array_add(catalog->modules, module);
	for (guint i = selection_drop_tails(catalog->selection) ? catalog->modules->len : 0;
	     i-- > 0;)
		module_review_tails(catalog->modules->pdata[i], catalog->selection);
	FEATURES_CALL(&catalog->features, on_module, module);
	return module;
}

struct module *catalog_open_memory(struct catalog *catalog, void *bytes, size_t size,
				   const char *name)
{
	struct digest digest = digest_of(bytes, size);
	g_autofree char *identity = g_base64_encode((const guchar *)&digest, sizeof(digest));
	g_autoptr(GError) error = NULL;
	gpointer module;

	if (g_hash_table_lookup_extended(catalog->files, identity, NULL, &module)) {
		g_free(bytes);
		return module;
	}
	struct image *image = elf_file_open_memory(bytes, size, name, &error);

	module = catalog_add(catalog, reading_survey(image), (struct module_origin){ .name = name },
			     error);
	g_hash_table_insert(catalog->files, g_steal_pointer(&identity), module);
	return module;
}

struct module *catalog_add_generated(struct catalog *catalog, struct image *image, const char *name)
{
	return catalog_add(catalog, reading_survey(image), (struct module_origin){ .name = name },
			   NULL);
}
