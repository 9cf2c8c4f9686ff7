#include "tracer/patch/lasting.h"

/* NULL if there are several, as after dlmopen. */
static struct loaded_module *find_library(const struct loaded_modules *modules, const char *name)
{
	struct loaded_module *found = NULL;

	for (guint i = 0; i < modules->all->len; i++) {
		struct loaded_module *loaded = modules->all->pdata[i];

		if (!g_str_equal(loaded->module->image->soname ?: loaded->module->name, name))
			continue;
		if (found)
			return NULL;
		found = loaded;
	}
	return found;
}

static void add(GHashTable *lasting, const struct loaded_modules *modules,
		struct loaded_module *loaded)
{
	if (!loaded || !g_hash_table_add(lasting, loaded))
		return;
	const GPtrArray *needed = loaded->module->image->needed;

	for (guint i = 0; i < needed->len; i++)
		add(lasting, modules, find_library(modules, needed->pdata[i]));
}

GHashTable *lasting_find(const struct loaded_modules *modules)
{
	GHashTable *lasting = g_hash_table_new(NULL, NULL);

	for (guint i = 0; i < modules->all->len; i++) {
		struct loaded_module *loaded = modules->all->pdata[i];

		if (!loaded_modules_is_generated(loaded) &&
		    (!loaded->module->is_library || loaded->module->maps_libraries))
			add(lasting, modules, loaded);
	}
	return lasting;
}
