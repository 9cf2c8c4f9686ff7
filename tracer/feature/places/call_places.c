#include "tracer/feature/places/call_places.h"

#include "tracer/catalog/functions.h"
#include "tracer/trace/detail.h"

static void clear_place(void *place)
{
	g_free(((struct call_place *)place)->detail);
}

GHashTable *call_places_new_cache(void)
{
	return g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
}

static char *describe(const struct source_place *source)
{
	if (!source->file || !source->line)
		return NULL;
	GString *detail = g_string_new(NULL);

	detail_put(detail, TOKEN_KEY, "call_file");
	detail_put(detail, TOKEN_STRING, source->file);
	detail_put(detail, TOKEN_KEY, "call_line");
	detail_put_number(detail, source->line);
	return g_string_free(detail, false);
}

static GArray *locate(struct catalog *catalog, struct module *module, uint64_t vaddr)
{
	const struct routine *caller = module_find(module, vaddr);
	g_autoptr(GArray) sources =
		debug_locate(module->debug, caller ? module_range(caller)->vaddr : 0, vaddr);
	const struct source_place *all = (const struct source_place *)sources->data;
	GArray *places = g_array_new(false, false, sizeof(struct call_place));

	g_array_set_clear_func(places, clear_place);
	for (guint i = sources->len; i-- > 0;) {
		struct call_place place = {
			i && all[i - 1].inlined ? functions_inlined(catalog, module, &all[i - 1])
						: NULL,
			describe(&all[i]), all[i].line
		};

		if (place.inlined || !i)
			g_array_append_val(places, place);
	}
	return places;
}

/* A place in a file is known by where ctrace has that byte of it. */
const GArray *call_places_find(GHashTable *cache, const struct thread *thread, uint64_t addr,
			       bool only_in_program)
{
	const struct loaded_modules *modules = thread->space->injected->modules;
	const struct loaded_module *loaded = loaded_modules_find(modules, addr - 1);
	struct module *module = loaded ? loaded->module : NULL;
	uint64_t available;

	if (!module || !module->debug || (only_in_program && module->role != ROLE_PROGRAM))
		return NULL;
	uint64_t vaddr = addr - 1 - loaded->bias;
	void *key = (void *)code_bytes(module->image->code.texts, vaddr, &available);

	if (key && !g_hash_table_contains(cache, key))
		g_hash_table_insert(cache, key, locate(modules->catalog, module, vaddr));
	return g_hash_table_lookup(cache, key);
}
