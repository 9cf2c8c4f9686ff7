#include "cmd/report.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cmd/status.h"
#include "cmd/streams.h"
#include "cmd/wiring.h"
#include "tracer/catalog/spellings.h"
#include "tracer/trace/file/chunks.h"
#include "tracer/trace/file/replay.h"

enum {
	PROGRESS_DELAY_US = 500000,
	PROGRESS_INTERVAL_US = 100000,
};

struct report {
	FILE *file;
	struct selection *selection;
	int64_t progress_due_us;
	bool has_shown_progress;
	bool has_lines;
	bool has_syscalls;
	bool adds_syscalls;
	enum limit_result result;
};

static bool choose(void *context, struct function *function)
{
	struct report *report = context;
	struct match match = spellings_judge(report->selection, function,
					     function->is_syscall && report->adds_syscalls);

	report->has_lines |= !!function->file;
	report->has_syscalls |= function->is_syscall;
	function->focus = match.is_focus;
	return match.level != MATCH_NO;
}

static void show_progress(void *context, uint64_t calls, bool is_done)
{
	struct report *report = context;
	struct stat file;

	if (is_done && report->has_shown_progress)
		fputs("\r\033[K", stderr);
	if (is_done || g_get_monotonic_time() < report->progress_due_us)
		return;
	report->progress_due_us = g_get_monotonic_time() + PROGRESS_INTERVAL_US;
	report->has_shown_progress = true;
	fprintf(stderr, "\rctrace: %.1f million calls read", (double)calls / 1e6);
	if (!fstat(fileno(report->file), &file) && S_ISREG(file.st_mode) && file.st_size)
		fprintf(stderr, ", %d%%", (int)(100 * ftello(report->file) / file.st_size));
}

static void warn_unmatched(const struct selection *selection)
{
	g_autoptr(GPtrArray) patterns = selection_unmatched(selection);

	for (guint i = 0; i < patterns->len; i++)
		status_say("warning: no function that the trace calls matches '%s'",
			   (const char *)patterns->pdata[i]);
}

static void warn_of_absences(const struct options *options, const struct report *report,
			     bool has_waits)
{
	if (options->features.lines && options->format->shows_lines && !report->has_lines)
		wiring_warn("the trace has no source lines, which only record --lines keeps");
	if (report->adds_syscalls && !report->has_syscalls)
		wiring_warn("the trace has no system calls, which only record --syscalls keeps");
	if ((options->features.waits || options->view.sort > SORT_NAME) && !has_waits)
		wiring_warn("the trace has no waits, which only record --waits keeps");
}

static bool show(const struct options *options, struct report *report, int fd, GError **error)
{
	struct output *output = output_new(fd, true);
	struct sinks sinks;

	wiring_start_sinks(&sinks, options, output, fd);
	/* A streamed view is its own progress, wherever it may reach the terminal. */
	bool has_room = !options->format->is_streamed || lseek(fd, 0, SEEK_CUR) >= 0;
	struct replay_options replay = {
		.calls = wiring_calls(options, sinks.first),
		.choose = choose,
		.first_index = QUERY_SPAN_INDEX + 1,
		.needs_calls = options->needs_calls,
		.on_progress = isatty(STDERR_FILENO) && has_room && !options->view.quiet
				       ? show_progress
				       : NULL,
		.context = report,
	};
	struct replay_findings found;

	signal(SIGPIPE, SIG_IGN);
	streams_truncate_output(options, fd);
	report->progress_due_us = g_get_monotonic_time() + PROGRESS_DELAY_US;
	bool is_read = replay_run(report->file, &replay, &found, error);
	bool has_reader = output_flush(output);

	is_read = is_read && query_check(options->features.query, error);

	wiring_free_sinks(&sinks);
	report->result = sinks.heap_limits.result;
	is_read &= streams_close_output(output) && !sinks.heap_limits.has_no_heap;
	/* An export has said so already. */
	if (found.is_cut && options->format->has_json)
		status_say("warning: the trace file was cut short, so the later calls are missing");
	if (is_read && has_reader) {
		warn_of_absences(options, report, found.has_waits);
		warn_unmatched(report->selection);
	}
	return is_read;
}

int report_run(const struct options *options)
{
	const char *path = options->arguments[0] ?: DEFAULT_TRACE_FILE;
	g_autoptr(GError) error = NULL;
	g_autoptr(GError) damage = NULL;
	struct report report = { .selection = wiring_new_selection(options, &error),
				 .adds_syscalls =
					 options->features.syscalls || options->features.locks };
	int fd = -1;

	report.file = report.selection ? streams_open_input(options, path, &error) : NULL;
	if (report.file && chunks_read_header(report.file, &damage))
		fd = streams_open_output(options, STDOUT_FILENO, &error);
	bool is_shown = fd >= 0 && show(options, &report, fd, &damage);

	if (error)
		status_fail(error);
	if (damage)
		status_say("%s: %s", streams_input_name(path), damage->message);
	if (report.file)
		fclose(report.file);
	selection_free(report.selection);
	if (!is_shown || report.result == LIMIT_UNKNOWN)
		return STATUS_TROUBLE;
	return report.result == LIMIT_OVER ? STATUS_OVER_LIMIT : EXIT_SUCCESS;
}
