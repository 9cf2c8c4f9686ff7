#include "tracer/catalog/named_only.h"

struct function *named_only_function(struct catalog *catalog, const char *name, const char *module,
				     bool is_focus)
{
	g_autofree char *key = g_strdup_printf("%zu %s%s", strlen(module), module, name);
	struct function *function = g_hash_table_lookup(catalog->named_only, key);

	if (function)
		return function;
	function = g_new(struct function, 1);
	*function = (struct function){
		.name = g_string_chunk_insert(catalog->strings, name),
		.module = g_string_chunk_insert_const(catalog->strings, module),
		.index = catalog->named->len,
		.focus = is_focus,
	};
	function->full_name = function->name;
	g_ptr_array_add(catalog->named, NULL);
	g_hash_table_insert(catalog->named_only, g_steal_pointer(&key), function);
	return function;
}
