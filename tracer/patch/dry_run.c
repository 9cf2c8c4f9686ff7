#include "tracer/patch/dry_run.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "tracer/base/error.h"
#include "tracer/catalog/files.h"
#include "tracer/catalog/markers.h"
#include "tracer/patch/scan.h"
#include "tracer/target/host.h"
#include "tracer/target/proc/maps.h"
#include "tracer/target/proc/memory.h"
#include "tracer/target/proc/proc.h"

static void settle(struct loaded_modules *modules)
{
	for (guint i = 0; i < modules->all->len; i++) {
		const struct loaded_module *loaded = modules->all->pdata[i];

		for (uint32_t j = 0; j < loaded->module->count; j++) {
			const struct plan *plan = loaded->probes[j].wanted;

			if (plan)
				markers_note_planted(modules->catalog, plan);
			if (plan && plan->request.coverage == COVER_CALLS)
				loaded->module->routines[j].outcome = OUTCOME_TRACED;
		}
	}
	loaded_modules_free(modules);
}

static struct module *add_file(struct loaded_modules *modules, const char *path, GError **error)
{
	g_autofree char *real = realpath(path, NULL);
	int fd = real ? open(real, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;

	if (fd < 0) {
		error_set_errno(error, "cannot read %s", path);
		return NULL;
	}
	g_autofree char *name = g_path_get_basename(modules->all->len ? real : path);
	struct module *module = files_open(modules->catalog, fd, real, NULL, name, NULL);

	if (module)
		loaded_modules_add(modules, module, 0);
	else
		error_set(error, "%s is not an ELF program or library that can be traced", path);
	return module;
}

/* The file could name any program as its loader, and only the system's own may be run. */
static bool is_system_loader(const char *path)
{
	g_autofree char *real = realpath(path, NULL);
	g_autofree char *name = g_path_get_basename(path);

	return real && g_str_has_prefix(name, "ld-") &&
	       (g_str_has_prefix(real, "/lib") || g_str_has_prefix(real, "/usr/lib"));
}

/* Only the loader knows its search rules. It lists the libraries without running any of them. */
static void add_libraries(struct loaded_modules *modules, const char *loader, const char *path)
{
	g_autofree char *real = realpath(path, NULL);
	const char *argv[] = { loader, "--list", real, NULL };
	g_autoptr(GRegex) entry = g_regex_new("^\\s*(?:\\S+ => )?(/.*) \\(0x",
					      G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
	g_autoptr(GMatchInfo) match = NULL;
	g_autofree char *text = NULL;
	int status;

	if (!is_system_loader(loader) ||
	    !g_spawn_sync(NULL, (char **)argv, NULL, G_SPAWN_STDERR_TO_DEV_NULL, NULL, NULL, &text,
			  NULL, &status, NULL) ||
	    status) {
		omissions_add(modules->catalog->omissions,
			      "its libraries could not be listed by %s", loader);
		return;
	}
	for (g_regex_match(entry, text, 0, &match); g_match_info_matches(match);
	     g_match_info_next(match, NULL)) {
		g_autofree char *library = g_match_info_fetch(match, 1);

		add_file(modules, library, NULL);
	}
}

bool dry_run_program(struct catalog *catalog, const char *path, GError **error)
{
	struct loaded_modules *modules = loaded_modules_new(catalog);
	const struct module *module = add_file(modules, path, error);

	if (module && module->image->interpreter)
		add_libraries(modules, module->image->interpreter, path);
	settle(modules);
	return module;
}

bool dry_run_process(struct catalog *catalog, int pid, GError **error)
{
	if (!host_check_proc(error))
		return false;
	int tid = proc_live_thread(pid);
	int memory = tid ? memory_open(tid, error) : -1;

	if (!tid)
		error_set(error, "no such process");
	if (memory < 0) {
		g_prefix_error(error, "cannot list PID %d: ", pid);
		return false;
	}
	g_autoptr(GArray) maps = maps_read(tid);
	struct loaded_modules *modules = loaded_modules_new(catalog);

	scan_add_modules(modules, tid, memory, maps, 0);
	settle(modules);
	close(memory);
	return true;
}
