#include "tracer/catalog/files.h"

#include <sys/stat.h>
#include <unistd.h>

#include "tracer/base/background.h"
#include "tracer/catalog/plans.h"
#include "tracer/catalog/reading.h"
#include "tracer/names/system_libraries.h"

enum {
	WORTH_A_THREAD = 256 << 10
};

struct arrival {
	struct background *background;
	struct reading *reading; /* NULL once the file has been read */
	struct module *module;
	struct plan_batch *batch;
};

static struct module *add_file(struct catalog *catalog, struct reading *reading, const char *name)
{
	const struct image *image = reading->entry.image;
	g_autofree char *file_name = g_path_get_basename(reading->path);
	struct module_origin origin = { name, g_str_equal(name, file_name) ? NULL : file_name,
					.is_installed =
						system_libraries_is_installed(reading->path) };

	/* A pattern may name a function that was inlined. Nothing is read until it is needed. */
	if (image && !reading->error &&
	    (catalog->needs.debug_info || catalog->needs.source_lines ||
	     selection_needs_names(catalog->selection)))
		origin.debug = debug_new(reading->fd, reading->path, reading->debug_files,
					 image->symbols, catalog->needs.debug_info);
	struct module *module = catalog_add(catalog, reading->entry, origin, reading->error);

	reading->entry = (struct entry){ 0 };
	if (!module)
		return NULL;
	module->cache_name = g_steal_pointer(&reading->cache_name);
	if (!catalog->needs.debug_info && module->role != ROLE_PROGRAM)
		g_clear_pointer(&module->debug, debug_free);
	return module;
}

static uint64_t variant_of(const struct catalog *catalog)
{
	return (uint64_t)catalog->needs.watches << 32 | catalog->needs.loops << 8 |
	       catalog->probe_mode << 1 | catalog->needs.only_counts;
}

static void read_file(void *reading)
{
	reading_run(reading);
}

static void plan_module(void *batch)
{
	plans_fill(batch);
}

static void take_reading(struct catalog *catalog, struct arrival *arrival, const char *name,
			 bool may_wait)
{
	background_finish(&arrival->background);
	arrival->module = add_file(catalog, arrival->reading, name);
	g_clear_pointer(&arrival->reading, reading_free);
	if (!may_wait || !arrival->module)
		return;
	arrival->batch = plans_order(catalog, arrival->module);
	arrival->background = background_start(plan_module, arrival->batch);
}

static void end_arrival(struct arrival *arrival)
{
	background_finish(&arrival->background);
	g_clear_pointer(&arrival->reading, reading_free);
	g_clear_pointer(&arrival->batch, plans_deliver);
}

struct module *files_open(struct catalog *catalog, int fd, const char *path, const char *root,
			  const char *name, bool *is_pending)
{
	struct stat file = { 0 };
	gpointer module;

	fstat(fd, &file);
	g_autofree char *identity = g_strdup_printf(
		"%ju %ju %jd %jd.%ld %s", (uintmax_t)file.st_dev, (uintmax_t)file.st_ino,
		(intmax_t)file.st_size, (intmax_t)file.st_mtim.tv_sec, file.st_mtim.tv_nsec, name);

	if (g_hash_table_lookup_extended(catalog->files, identity, NULL, &module)) {
		close(fd);
		return module;
	}
	struct arrival *arrival = g_hash_table_lookup(catalog->arrivals, identity);
	bool may_wait = is_pending && file.st_size >= WORTH_A_THREAD;

	if (arrival) {
		close(fd);
	} else {
		arrival = g_new0(struct arrival, 1);
		arrival->reading = reading_new(fd, path, root, catalog->cache, variant_of(catalog));
		if (may_wait)
			arrival->background = background_start(read_file, arrival->reading);
		else
			reading_run(arrival->reading);
		g_hash_table_insert(catalog->arrivals, g_strdup(identity), arrival);
	}
	if (arrival->reading && (!may_wait || background_is_done(arrival->background)))
		take_reading(catalog, arrival, name, may_wait);
	if (may_wait && (arrival->reading || !background_is_done(arrival->background))) {
		*is_pending = true;
		return NULL;
	}
	end_arrival(arrival);
	module = arrival->module;
	g_hash_table_remove(catalog->arrivals, identity);
	g_hash_table_insert(catalog->files, g_steal_pointer(&identity), module);
	return module;
}

void files_settle(struct catalog *catalog)
{
	g_autoptr(GList) arrivals = g_hash_table_get_values(catalog->arrivals);

	for (const GList *at = arrivals; at; at = at->next)
		end_arrival(at->data);
	g_hash_table_remove_all(catalog->arrivals);
}
