#include "cmd/trace.h"

#include <errno.h>
#include <malloc.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cmd/front.h"
#include "cmd/list.h"
#include "cmd/status.h"
#include "cmd/streams.h"
#include "cmd/terminal.h"
#include "cmd/wiring.h"
#include "tracer/base/error.h"
#include "tracer/base/text.h"
#include "tracer/catalog/plans.h"
#include "tracer/catalog/suggest.h"
#include "tracer/control/finish.h"
#include "tracer/control/take_over.h"
#include "tracer/control/wait_loop.h"
#include "tracer/runtime/settings.h"
#include "tracer/target/exec_path.h"
#include "tracer/target/host.h"
#include "tracer/target/proc/privilege.h"

enum {
	KEPT_MEMORY = 64 << 20
};

struct job {
	const struct options *options;
	char *path; /* of the command, if there is one */
	struct catalog *catalog;
	struct launch launch;
	struct prepared prepared;
	int output_fd;
	bool is_output_new;
	unsigned untraced_descendants;
	GPtrArray *warnings; /* for the start of an attach */
};

static void announce(int pid, unsigned threads)
{
	status_say("attached to PID %d (%u thread%s)", pid, threads, text_plural(threads));
}

static void announce_gaps(void *context)
{
	const struct job *job = context;
	unsigned count = job->untraced_descendants;

	if (count && !job->options->view.quiet)
		status_say("not traced: %u existing descendant%s, which --children would add",
			   count, text_plural(count));
	for (guint i = 0; job->warnings && i < job->warnings->len; i++)
		wiring_warn(job->warnings->pdata[i]);
}

static void announce_recording(const struct options *options)
{
	if (options->command == COMMAND_RECORD && !options->view.quiet && isatty(STDERR_FILENO) &&
	    !g_str_equal(options->output, "-"))
		status_say("recorded in %s, which ctrace report shows", options->output);
}

static void truncate_output(void *context)
{
	const struct job *job = context;

	streams_truncate_output(job->options, job->output_fd);
}

static void become_tracer(const struct job *job, int front)
{
	struct rlimit files;

	/* Only the foreground group may read the keys. */
	if (!job->options->watches)
		setpgid(0, 0);
	prctl(PR_SET_PDEATHSIG, SIGTERM);
	if (getppid() != front)
		raise(SIGTERM);
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	signal(SIGTTOU, SIG_IGN);
	front_drop_streams(job->output_fd, job->launch.gate);
	/* Planning and patching take and drop large blocks, and fresh pages are costly. */
	mallopt(M_MMAP_THRESHOLD, KEPT_MEMORY / 2);
	mallopt(M_TRIM_THRESHOLD, KEPT_MEMORY);
	/* Each traced process takes a descriptor. */
	if (!getrlimit(RLIMIT_NOFILE, &files)) {
		files.rlim_cur = files.rlim_max;
		setrlimit(RLIMIT_NOFILE, &files);
	}
}

static bool take_target(struct job *job, struct run *run, GError **error)
{
	if (!job->launch.pid) {
		job->untraced_descendants = take_over_plan(run, job->options->pids);
		/* Finding near names is slow. A runtime's methods have no names until they run. */
		if (!run->failure && job->catalog->modules->len && !job->options->features.runtime)
			job->warnings = suggest_for_unmatched(job->catalog);
		take_over_seize(run);
		return true;
	}
	launch_allow_tracing(&job->launch);
	bool is_adopted = take_over_child(run, job->launch.pid, error);

	g_prefix_error(error, "cannot trace %s: ", job->options->arguments[0]);
	if (is_adopted)
		launch_release(&job->launch);
	close(job->launch.gate);
	return is_adopted;
}

static enum timing timing_for(const struct options *options, const struct sinks *sinks)
{
	bool has_filter = sinks->first != sinks->all[0];

	if (options->features.sample_hz)
		return TIMING_NONE;
	if (options->features.only_heap)
		return TIMING_ORDER;
	if (!options->format || !options->format->is_timeless || has_filter)
		return TIMING_CALLS;
	return options->features.heap ? TIMING_ORDER : TIMING_NONE;
}

static int run_tracer(struct job *job)
{
	const struct options *options = job->options;
	struct output *output = output_new(job->output_fd, job->launch.pid);
	struct sinks sinks;

	job->catalog->cache = options->has_no_cache ? NULL : cache_new();
	job->catalog->short_names = wiring_new_short_names(options, job->output_fd);
	wiring_start_sinks(&sinks, options, output, job->output_fd, job->catalog->short_names);
	struct run_options run_options = {
		.calls = wiring_calls(options, sinks.first),
		.duration_ns = options->duration_ns,
		.timing = timing_for(options, &sinks),
		.is_watched = sinks.is_watched,
		.follows_children = options->follows_children,
		.takes_descendants = options->takes_descendants,
		.programs = (char *const *)options->programs->pdata,
		.on_started = truncate_output,
		.on_attached = announce,
		.on_all_attached = announce_gaps,
		.warn = wiring_warn,
		.context = job,
	};
	struct run *run = sinks.run = run_new(job->catalog, &run_options);
	g_autoptr(GError) error = NULL;
	bool is_good = take_target(job, run, &error) && wait_loop_run(run, &error);
	bool has_traced = run->has_traced, has_warned = run->is_live;

	if (has_traced)
		finish_run(run);
	run_free(run);
	wiring_free_sinks(&sinks);
	is_good &= streams_close_output(output);
	if (!has_traced && job->is_output_new)
		streams_remove_output(options);
	if (error)
		status_fail(error);
	else if (has_traced)
		wiring_warn_unmatched(job->catalog, has_warned ? job->warnings : NULL);
	wiring_advise(options, job->catalog->short_names);
	plans_keep(job->catalog);
	if (!is_good)
		return STATUS_TROUBLE;
	if (has_traced)
		announce_recording(options);
	if (sinks.heap_limits.result == LIMIT_UNKNOWN)
		return STATUS_UNKNOWN_HEAP;
	return sinks.heap_limits.result == LIMIT_OVER ? STATUS_OVER_LIMIT : EXIT_SUCCESS;
}

static bool check_runnable(const char *command, const char *path, int *status)
{
	g_autofree char *real = exec_path_of_name(getpid(), path);

	if (access(path, X_OK)) {
		status_say("cannot run %s: %s", command, g_strerror(errno));
		*status = STATUS_CANNOT_RUN;
		return false;
	}
	if (!privilege_can_trace_anything() && privilege_is_gained_by(real)) {
		status_say(
			"%s is setuid or has capabilities, which it would lose; run ctrace as root",
			command);
		*status = STATUS_TROUBLE;
		return false;
	}
	return true;
}

static bool prepare_runtime(struct job *job, GError **error)
{
	const struct options *options = job->options;

	if (!options->features.runtime)
		return true;
	if (!settings_prepare(
		    runtime_settings(options->features.runtime, options->features.sample_hz),
		    &job->prepared, error))
		return false;
	if (*job->prepared.changes && !options->view.quiet)
		status_say("set %s%s%s", job->prepared.changes, job->prepared.risk ? "; " : "",
			   job->prepared.risk ?: "");
	job->launch.environment = job->prepared.environment;
	return true;
}

static bool start(struct job *job, int *status, GError **error)
{
	const struct options *options = job->options;
	const char *path = job->path;
	struct inherited inherited;
	int front = getpid();

	if (path && !prepare_runtime(job, error))
		return false;
	front_prepare(&inherited, path);
	if (path && !launch_start(&job->launch, path, options->arguments,
				  !g_strcmp0(options->output, "-"), &inherited, error))
		return false;
	int tracer = fork();

	if (tracer < 0)
		return error_set_errno(error, "cannot start the tracer process");
	if (!tracer) {
		become_tracer(job, front);
		/* The catalog is not freed, since that is slow for a large program. */
		exit(run_tracer(job));
	}
	front_drop_streams(-1, -1);
	*status = front_wait(tracer, job->launch.pid);
	if (options->watches)
		terminal_restore();
	return true;
}

int trace_run(const struct options *options)
{
	struct job job = { .options = options, .launch.gate = -1 };
	const char *command = options->arguments[0];
	g_autoptr(GError) error = NULL;
	int status = 0;
	g_autofree char *path = job.path = command ? wiring_find_program(command, &status) : NULL;

	if (!host_check_proc(&error) || (options->watches && !terminal_remember(&error)))
		return W_EXITCODE(status_fail(error), 0);
	if (command && (!path || !check_runnable(command, path, &status)))
		return W_EXITCODE(status, 0);
	if (options->features.query->kinds && !list_check_query(options, path, &error))
		return W_EXITCODE(status_fail(error), 0);
	job.catalog = wiring_new_catalog(options, run_watches(), &error);
	job.is_output_new = streams_is_output_new(options);
	job.output_fd = job.catalog && (!path || streams_spare(options, path, &error))
				? streams_open_output(options, STDERR_FILENO, &error)
				: -1;
	if (job.output_fd < 0 || !start(&job, &status, &error))
		status = W_EXITCODE(status_fail(error), 0);
	settings_clear(&job.prepared);
	catalog_free(job.catalog);
	return status;
}
