#include "cmd/diff.h"

#include <signal.h>
#include <unistd.h>

#include "cmd/status.h"
#include "cmd/streams.h"
#include "cmd/wiring.h"
#include "tracer/base/error.h"
#include "tracer/names/ownership.h"
#include "tracer/names/short_name.h"
#include "tracer/view/diff/changes.h"
#include "tracer/view/diff/diff_input.h"
#include "tracer/view/diff/findings.h"
#include "tracer/view/diff/first.h"

static bool judge_owner(void *context G_GNUC_UNUSED, struct function *function)
{
	function->owner = function->owner ?: ownership_judge(function, function->file);
	return true;
}

static char *shorten(const char *name)
{
	return short_name_of(name, (struct short_form){ 0 });
}

static bool blame(const struct options *options, int side, GError **error)
{
	g_prefix_error(error, "%s: ", streams_input_name(options->arguments[side]));
	return !*error;
}

static bool read_input(const struct options *options, int side, struct diff_input *input,
		       GError **error)
{
	FILE *file = streams_open_input(options, options->arguments[side], error);

	if (!file)
		return false;
	if (diff_input_read(input, file, judge_owner, error) && !input->has_times &&
	    options->limits.time_percent >= 0)
		error_set(error, "it is a paths file, which has no times for --max-time");
	fclose(file);
	return blame(options, side, error);
}

static bool open_form(const struct options *options, struct diff_form *form, GError **error)
{
	int fd = streams_open_output(options, STDOUT_FILENO, error);

	if (fd < 0)
		return false;
	*form = (struct diff_form){ output_new(fd, true), wiring_view_options(options, fd),
				    options->is_markdown, shorten };
	form->view.color &= !form->is_markdown;
	/* The exit status must still give the result if the reader closes the pipe. */
	signal(SIGPIPE, SIG_IGN);
	streams_truncate_output(options, fd);
	return true;
}

static int close_form(const struct diff_form *form, bool has_failed)
{
	if (!streams_close_output(form->output))
		return DIFF_TROUBLE;
	return has_failed ? DIFF_REGRESSED : DIFF_PASSED;
}

/* System calls that were counted as work leave the verdict on calls as it was. */
static struct call_paths *paths_to_compare(const struct options *options, const struct work *work)
{
	struct call_paths *paths = compare_prune(work->paths, &options->limits,
						 work->stats.counted & COUNTED_SYSCALLS);

	if (options->grouping != BY_FUNCTION)
		return paths;
	struct call_paths *flat = compare_flatten(paths);

	call_paths_free(paths);
	return flat;
}

static int compare_calls(const struct options *options, const struct diff_input inputs[2],
			 GError **error)
{
	struct diff_form form;

	if (!open_form(options, &form, error))
		return DIFF_TROUBLE;
	struct call_paths *before = paths_to_compare(options, &inputs[0].work),
			  *after = paths_to_compare(options, &inputs[1].work);
	g_autoptr(GArray) changes = compare_paths(before, after, &options->limits);
	unsigned failures = changes_print(&form, changes, &inputs[1].work.stats);

	call_paths_free(before);
	call_paths_free(after);
	return close_form(&form, failures);
}

static int compare_work(const struct options *options, const struct diff_input inputs[2],
			GError **error)
{
	const struct work *runs[] = { &inputs[0].work, &inputs[1].work };
	int status = DIFF_TROUBLE, faulty;
	struct verdict verdict;
	struct diff_form form;

	if (!verdict_reach(&verdict, runs, &options->limits, &faulty, error))
		blame(options, faulty, error);
	else if (open_form(options, &form, error))
		status = close_form(&form, findings_print(&form, &verdict, runs[1]));
	verdict_clear(&verdict);
	return status;
}

static int compare_counts(const struct options *options, GError **error)
{
	struct diff_input inputs[2] = { 0 };
	int status = DIFF_TROUBLE;

	if (read_input(options, 0, &inputs[0], error) && read_input(options, 1, &inputs[1], error))
		status = (options->grouping == BY_WORK ? compare_work
						       : compare_calls)(options, inputs, error);
	diff_input_clear(&inputs[0]);
	diff_input_clear(&inputs[1]);
	return status;
}

static bool read_steps(const struct options *options, FILE *files[2], struct steps runs[2],
		       GError **error)
{
	for (int i = 0; i < 2; i++) {
		bool is_new = !files[i];

		files[i] = files[i] ?: streams_open_input(options, options->arguments[i], error);
		if (!files[i])
			return false;
		if (is_new && !diff_input_is_trace(files[i]))
			error_set(error, "it is not a recording, which --first needs");
		else
			steps_read(&runs[i], files[i], &options->limits, error);
		if (!blame(options, i, error))
			return false;
	}
	return true;
}

static int find_first(const struct options *options, GError **error)
{
	FILE *files[2] = { 0 };
	struct steps runs[2] = { 0 };
	g_autoptr(GArray) forks = read_steps(options, files, runs, error) ? first_find(runs) : NULL;
	int status = DIFF_TROUBLE;
	struct diff_form form;

	if (forks && (!forks->len || read_steps(options, files, runs, error)) &&
	    open_form(options, &form, error)) {
		first_print(&form, runs, forks);
		status = close_form(&form, forks->len);
	}
	for (int i = 0; i < 2; i++) {
		steps_clear(&runs[i]);
		g_clear_pointer(&files[i], fclose);
	}
	return status;
}

int diff_run(const struct options *options)
{
	g_autoptr(GError) error = NULL;
	int status = DIFF_TROUBLE;

	if (g_str_equal(options->arguments[0], "-") && g_str_equal(options->arguments[1], "-"))
		error_set(&error, "only one side of a diff can be standard input");
	else
		status = (options->wants_first ? find_first : compare_counts)(options, &error);
	if (error)
		status_fail(error);
	return status;
}
