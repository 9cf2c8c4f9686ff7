#include "cmd/stacks.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "cmd/features.h"
#include "cmd/status.h"
#include "cmd/streams.h"
#include "cmd/wiring.h"
#include "tracer/catalog/plans.h"
#include "tracer/control/look/look.h"
#include "tracer/target/host.h"
#include "tracer/target/proc/family.h"

static struct catalog *new_catalog(const struct options *options)
{
	struct catalog *catalog =
		catalog_new(selection_new((char *[]){ "!*", NULL }, NULL, NULL), PROBES_JUMP, 0);

	catalog->needs.debug_info = catalog->needs.full_stacks = true;
	features_plug_in(catalog, &options->features, NULL);
	catalog->cache = options->has_no_cache ? NULL : cache_new();
	catalog->short_names =
		wiring_new_short_names(options, options->output ? -1 : STDOUT_FILENO);
	return catalog;
}

static bool look_at_all(struct run *run, const struct options *options, GArray *reports,
			GError **error)
{
	g_autoptr(GArray) pids = g_array_copy(options->pids);
	g_autoptr(GArray) descendants =
		options->takes_descendants ? family_descendants(pids) : NULL;
	struct proc_status status;

	if (descendants)
		g_array_append_vals(pids, descendants->data, descendants->len);
	for (guint i = 0; i < pids->len; i++) {
		int pid = g_array_index(pids, int, i);

		pid = proc_read_status(pid, &status) ? status.pid : pid;
		if ((i >= options->pids->len && pid == getpid()) ||
		    look_at_process(run, pid, options->features.max_string, reports, error))
			continue;
		g_prefix_error(error, "cannot look at PID %d: ", pid);
		if (pids->len == 1 || (i + 1 == pids->len && !reports->len))
			return false;
		omissions_add(run->catalog->omissions, "%s", (*error)->message);
		g_clear_error(error);
	}
	return true;
}

static bool print(struct run *run, const struct options *options, const GArray *reports, int fd)
{
	struct view_options view = wiring_view_options(options, fd);
	g_autoptr(GPtrArray) omissions = omissions_list(run->catalog->omissions);
	struct stats stats = { .pause_ns = run->stats.pause_ns, .omissions = omissions };
	struct output *output = output_new(fd, true);

	signal(SIGPIPE, SIG_IGN);
	streams_truncate_output(options, fd);
	threads_print(output, &view, reports, &stats);
	return streams_close_output(output);
}

int stacks_run(const struct options *options)
{
	struct catalog *catalog = new_catalog(options);
	struct sink sink = sink_idle;
	struct run *run = run_new(
		catalog, &(struct run_options){ .calls.sink = &sink, .timing = TIMING_NONE });
	g_autoptr(GArray) reports = look_new_reports();
	g_autoptr(GError) error = NULL;
	int fd = host_check_proc(&error) && look_at_all(run, options, reports, &error)
			 ? streams_open_output(options, STDOUT_FILENO, &error)
			 : -1;
	int status = fd < 0				? status_fail(error)
		     : print(run, options, reports, fd) ? EXIT_SUCCESS
							: STATUS_TROUBLE;

	signal(SIGXFSZ, SIG_IGN);
	plans_keep(catalog);
	run_free(run);
	catalog_free(catalog);
	return status;
}
