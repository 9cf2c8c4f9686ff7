#include "tracer/feature/managed/method_names.h"

#include "tracer/catalog/functions.h"

void method_names_init(struct method_names *names, struct catalog *catalog)
{
	*names = (struct method_names){ catalog, g_hash_table_new(g_str_hash, g_str_equal),
					g_hash_table_new(g_str_hash, g_str_equal),
					.aliases = g_ptr_array_new_with_free_func(g_free) };
}

void method_names_clear(struct method_names *names)
{
	g_hash_table_unref(names->modules);
	g_hash_table_unref(names->taken);
	g_ptr_array_unref(names->aliases);
}

const char *method_names_module(struct method_names *names, const struct method_name *name)
{
	GStringChunk *strings = names->catalog->strings;

	if (!name->path || !g_str_has_suffix(name->path, name->module))
		return g_string_chunk_insert_const(strings, name->module);
	char *module = g_hash_table_lookup(names->modules, name->path);

	if (module)
		return module;
	char *path = g_string_chunk_insert(strings, name->path);

	module = path + strlen(path) - strlen(name->module);
	while (module > path && g_hash_table_contains(names->taken, module))
		for (module--; module > path && module[-1] != '/';)
			module--;
	g_hash_table_add(names->taken, module);
	g_hash_table_insert(names->modules, path, module);
	return module;
}

/* So that a recording's function answers to the same patterns. */
static void add_aliases(struct method_names *names, struct function *function, const char *bare,
			const char *short_module)
{
	GStringChunk *strings = names->catalog->strings;

	if (!g_str_equal(function->module, short_module))
		function->soname = g_string_chunk_insert_const(strings, short_module);
	if (!bare)
		return;
	function->symbols = g_new0(char *, 2);
	*function->symbols = g_string_chunk_insert_const(strings, bare);
	g_ptr_array_add(names->aliases, function->symbols);
}

struct function *method_names_function(struct method_names *names, const struct runtime *runtime,
				       const struct method_name *name, bool is_counted)
{
	struct catalog *catalog = names->catalog;
	const char *dot = runtime && runtime->has_bare_names ? strrchr(name->function, '.') : NULL;
	const char *bare = dot ? dot + 1 : NULL, *module = method_names_module(names, name);
	struct spelling spellings[] = { { name->function, NULL }, { bare, NULL } };
	struct candidate candidate = { module, name->module, .spellings = spellings,
				       .spelling_count = bare ? 2 : 1 };
	struct match match = selection_judge(catalog->selection, &candidate);
	guint known = catalog->named->len;

	if (match.level == MATCH_NO)
		return NULL;
	struct function *function =
		functions_named_only(catalog, name->function, module, match.is_focus);

	if (catalog->named->len == known)
		return function;
	function->in_library = !runtime || runtime->shows_modules;
	function->is_uncounted = !is_counted;
	names->traced_count += is_counted;
	add_aliases(names, function, bare, name->module);
	return function;
}
