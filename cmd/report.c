#include "cmd/report.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cmd/serve.h"
#include "cmd/status.h"
#include "cmd/streams.h"
#include "cmd/wiring.h"
#include "tracer/base/error.h"
#include "tracer/catalog/spellings.h"
#include "tracer/names/ownership.h"
#include "tracer/trace/file/chunks.h"
#include "tracer/trace/file/replay.h"

enum {
	PROGRESS_DELAY_US = 500000,
	PROGRESS_INTERVAL_US = 100000,
};

struct report {
	FILE *file;
	struct selection *selection;
	const struct options *options;
	struct short_names *short_names;
	bool has_looked_ahead;
	bool has_inlined;
	int64_t progress_due_us;
	bool has_shown_progress;
	bool has_lines;
	bool has_syscalls;
	bool adds_syscalls;
	enum limit_result result;
};

static bool note_match(void *selection, struct function *function)
{
	spellings_judge(selection, function, false);
	return false;
}

static void finish_nothing(struct sink *sink G_GNUC_UNUSED, const struct stats *stats G_GNUC_UNUSED)
{
}

/* A pattern is taken as the end of a name only if no later function matches it as written. */
static void look_ahead(struct report *report)
{
	off_t at = ftello(report->file);
	struct sink sink = sink_idle;
	struct replay_options replay = { { .sink = &sink },
					 note_match,
					 .context = report->selection };
	g_autoptr(GError) ignored = NULL;

	sink.finish = finish_nothing;
	report->has_looked_ahead = true;
	if (at < 0 || fseeko(report->file, 0, SEEK_SET))
		return;
	if (chunks_read_header(report->file, &ignored))
		replay_run(report->file, &replay, &(struct replay_findings){ 0 }, &ignored);
	fseeko(report->file, at, SEEK_SET);
}

static bool choose(void *context, struct function *function)
{
	struct report *report = context;
	struct match match = spellings_judge(report->selection, function,
					     function->is_syscall && report->adds_syscalls);

	if (match.is_by_tail && !report->has_looked_ahead) {
		look_ahead(report);
		selection_forget_tails(report->selection);
		return choose(context, function);
	}
	if (match.level == MATCH_NAMED || match.is_focus)
		function->owner = AUTHOR_USER;
	else if ((report->options->reshape.is_own || report->options->features.heap) &&
		 !function->owner)
		function->owner = ownership_judge(function, function->file);
	if (match.level != MATCH_NO)
		short_names_give(report->short_names, function,
				 function->is_inlined || function->is_syscall);
	report->has_inlined |= function->is_inlined;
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
	g_autoptr(GPtrArray) sentences = g_ptr_array_new_with_free_func(g_free);

	selection_tell_tails(selection, sentences);
	for (guint i = 0; i < sentences->len; i++)
		wiring_warn(sentences->pdata[i]);
	for (guint i = 0; i < patterns->len; i++)
		status_say("warning: no function that the trace calls matches '%s'",
			   (const char *)patterns->pdata[i]);
}

static void warn_of_absences(const struct options *options, const struct report *report,
			     bool has_waits)
{
	if (options->features.lines && options->format->shows_lines && !report->has_lines)
		wiring_warn("the trace has no source lines, which only record --lines keeps");
	if (options->features.inlined && !report->has_inlined)
		wiring_warn(
			"the trace has no inlined functions, which only record --inlined keeps");
	if (report->adds_syscalls && !report->has_syscalls)
		wiring_warn("the trace has no system calls, which only record --syscalls keeps");
	if ((options->features.waits || sort_needs_waits(options->view.sort)) && !has_waits)
		wiring_warn("the trace has no waits, which only record --waits keeps");
}

static bool show(const struct options *options, struct report *report, int fd, GError **error)
{
	struct output *output = output_new(fd, true);
	struct sinks sinks;

	report->short_names = wiring_new_short_names(options, fd);
	wiring_start_sinks(&sinks, options, output, fd, report->short_names);
	/* A streamed view is its own progress, wherever it may reach the terminal. */
	bool has_room = !options->format->is_streamed || lseek(fd, 0, SEEK_CUR) >= 0;
	struct replay_options replay = {
		.calls = wiring_calls(options, sinks.first),
		.choose = choose,
		.first_index = QUERY_SPAN_INDEX + 1,
		.needs_calls = options->needs_calls,
		.from = options->from,
		.to = options->to,
		.tids = options->tids,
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
		if (found.ends_too_soon)
			wiring_warn("the trace ends before the window starts");
		if (found.lacks_thread)
			wiring_warn("the trace has no such thread");
		warn_unmatched(report->selection);
		wiring_advise(options, report->short_names);
	}
	short_names_free(report->short_names);
	return is_read;
}

/* A trace that has no index, or of which only a part is wanted, is first copied. */
static bool serve(const struct options *options, struct report *report, GError **damage,
		  GError **error)
{
	if (serve_needs_no_copy(options, report->file))
		return serve_run(options, fileno(report->file), error);
	FILE *copy = tmpfile();

	if (!copy)
		return error_set_errno(error, "cannot make a temporary copy of the trace");
	bool is_good = show(options, report, dup(fileno(copy)), damage);

	/* What precedes the damage is still worth a look. */
	if (*damage && lseek(fileno(copy), 0, SEEK_END) > 0) {
		status_say("warning: %s", (*damage)->message);
		g_clear_error(damage);
		is_good = true;
	}
	is_good = is_good && serve_run(options, fileno(copy), error);
	fclose(copy);
	return is_good;
}

int report_run(const struct options *options)
{
	const char *path = options->arguments[0] ?: DEFAULT_TRACE_FILE;
	g_autoptr(GError) error = NULL;
	g_autoptr(GError) damage = NULL;
	struct report report = { .selection = wiring_new_selection(options, &error),
				 .options = options,
				 .adds_syscalls =
					 options->features.syscalls || options->features.locks };
	int fd = -1;

	report.file = report.selection ? streams_open_input(options, path, &error) : NULL;
	bool is_trace = report.file && chunks_read_header(report.file, &damage);

	if (is_trace && !options->serves)
		fd = streams_open_output(options, STDOUT_FILENO, &error);
	bool is_shown = options->serves ? is_trace && serve(options, &report, &damage, &error)
					: fd >= 0 && show(options, &report, fd, &damage);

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
