#include "tracer/probe/preview.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "tracer/base/error.h"
#include "tracer/probe/markers.h"
#include "tracer/probe/scan.h"
#include "tracer/target/maps.h"
#include "tracer/target/memory.h"
#include "tracer/target/proc.h"

static void settle(struct layout *layout)
{
	for (guint i = 0; i < layout->loads->len; i++) {
		const struct load *load = layout->loads->pdata[i];

		for (uint32_t j = 0; j < load->module->count; j++) {
			const struct plan *plan = load->probes[j].wanted;

			if (plan)
				markers_note_planted(layout->catalog, plan);
			if (plan && plan->request.coverage == COVER_CALLS)
				load->module->routines[j].outcome = OUTCOME_TRACED;
		}
	}
	layout_free(layout);
}

static struct module *add_file(struct layout *layout, const char *path, GError **error)
{
	g_autofree char *real = realpath(path, NULL);
	int fd = real ? open(real, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;

	if (fd < 0) {
		error_set_errno(error, "cannot read %s", path);
		return NULL;
	}
	g_autofree char *name = g_path_get_basename(real);
	struct module *module = catalog_open(layout->catalog, fd, real, name);

	if (module)
		layout_add(layout, module, 0);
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
static void add_libraries(struct layout *layout, const char *loader, const char *path)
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
		omissions_add(layout->catalog->omissions, "its libraries could not be listed by %s",
			      loader);
		return;
	}
	for (g_regex_match(entry, text, 0, &match); g_match_info_matches(match);
	     g_match_info_next(match, NULL)) {
		g_autofree char *library = g_match_info_fetch(match, 1);

		add_file(layout, library, NULL);
	}
}

bool preview_program(struct catalog *catalog, const char *path, GError **error)
{
	struct layout *layout = layout_new(catalog);
	const struct module *module = add_file(layout, path, error);

	if (module && module->image->interpreter)
		add_libraries(layout, module->image->interpreter, path);
	settle(layout);
	return module;
}

bool preview_process(struct catalog *catalog, int pid, GError **error)
{
	int tid = proc_live_thread(pid);
	int memory = tid ? memory_open(tid, error) : -1;

	if (!tid)
		error_set(error, "no such process");
	if (memory < 0) {
		g_prefix_error(error, "cannot list PID %d: ", pid);
		return false;
	}
	g_autoptr(GArray) maps = maps_read(tid);
	struct layout *layout = layout_new(catalog);

	scan_add_modules(layout, tid, memory, maps, false);
	settle(layout);
	close(memory);
	return true;
}
