#include "cmd/options/idle_options.h"

#include "cmd/status.h"

static void note(bool is_idle, const char *option, const char *where)
{
	if (is_idle)
		status_say("warning: %s has no effect %s", option, where);
}

static void warn_for_format(const struct options *options)
{
	const struct view *format = options->format;
	const struct feature_options *features = &options->features;
	bool judges_times = options->filter.slower_ns || options->filter.slowest;
	bool shows_times = format->has_times && !features->heap;
	bool has_stamps = format->is_tree && !options->view.json;
	g_autofree char *where =
		g_strdup_printf("on --format=%s%s", format->name,
				features->heap && !format->needs_heap ? " with --heap" : "");

	if (options->ignores_details)
		status_say("warning: only the tree and the viewer show what --args and -k ask for");
	note(options->view.has_sort && !format->can_sort, "--sort", where);
	note(options->view.per_thread && !format->can_split_threads, "--per-thread", where);
	note(options->ignores_waits, "--waits", where);
	note(options->view.stamp && !has_stamps, "-t", options->view.json ? "with --json" : where);
	note(options->view.shows_gaps && !has_stamps, "-r",
	     options->view.json ? "with --json" : where);
	note(options->fold == CHOICE_YES && !has_stamps, "--fold",
	     options->view.json ? "with --json" : where);
	note(options->short_names == CHOICE_YES && format->is_timeless, "--names=short", where);
	note(features->lines && !format->shows_lines, "--lines", where);
	note(options->wants_raw_times && !shows_times && !judges_times, "--raw-times", where);
	note(options->color == COLOR_ALWAYS && !format->has_color, "--color=always", where);
}

void idle_options_warn(const struct options *options)
{
	bool wants_color = options->color == COLOR_ALWAYS;

	if (options->view.quiet)
		return;
	if (options->format)
		warn_for_format(options);
	note(wants_color && options->view.json, "--color=always", "with --json");
	note(wants_color && options->command == COMMAND_RECORD, "--color=always", "on record");
	note(options->takes_descendants && !options->pids->len, "--children", "without -p");
	note(options->ignores_string_limit, "-s", "without --args or system calls in the tree");
	note(options->limits.is_exact && options->limits.calls_percent >= 0, "--max-calls",
	     "with --exact");
}
