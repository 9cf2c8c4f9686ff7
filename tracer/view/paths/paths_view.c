/* --format=paths: writes a paths file. */
#include <inttypes.h>
#include <string.h>

#include "tracer/view/paths/path_lines.h"
#include "tracer/view/paths/paths.h"
#include "tracer/view/paths/profile.h"

struct paths_view {
	struct profile profile;
	struct work work;
	void (*on_notice)(struct sink *sink, struct task *task, const struct notice *notice);
};

static uint64_t calls_of(const struct call_path *path)
{
	return path->calls;
}

static void append_text(GString *line, const char *key, const char *value)
{
	if (value && *value)
		g_string_append_uri_escaped(g_string_append_c(g_string_append(line, key), '='),
					    value, ":;+,<>()", false);
}

static void append_number(GString *line, const char *key, uint64_t number)
{
	if (number)
		g_string_append_printf(line, "%s=%" PRIu64, key, number);
}

static void print_functions(struct output *output, const struct work *work)
{
	static const char *const origins[] = { PATHS_ORIGINS };
	g_autoptr(GList) names =
		g_list_sort(g_hash_table_get_keys(work->functions), (GCompareFunc)strcmp);
	GString *lines = output_buffer(output);

	for (const GList *at = names; at; at = at->next) {
		struct function_work function = work_find(work, at->data);

		path_lines_append_name(g_string_append(lines, PATHS_FUNCTION), function.name);
		g_string_append_printf(lines, " %" PRIu64, function.iterations);
		append_text(lines, " from", function.origin ? origins[function.origin] : NULL);
		append_text(lines, " at", function.place);
		append_text(lines, " loop", function.iterations ? function.loop_place : NULL);
		append_text(lines, " inlined", function.iterations ? function.inlined : NULL);
		g_string_append_c(lines, '\n');
		output_commit(output);
	}
}

static void append_ending(GString *line, const struct work *work)
{
	static const char *const names[] = { PATHS_COUNTED };
	const char *gap = " counted=";

	for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
		if (!(work->stats.counted >> i & 1))
			continue;
		g_string_append(g_string_append(line, gap), names[i]);
		gap = ",";
	}
	append_number(line, " missed_loops", work->stats.missed_loops);
	append_number(line, " threaded", work->is_threaded);
	append_number(line, " status", work->status);
	append_text(line, " signal", work->signal);
	append_text(line, " in", work->died_in);
	append_text(line, " stripped", work->paths->stripped);
	append_text(line, " compilers", work->stats.compilers);
	append_number(line, " whole", true);
}

void paths_print(struct output *output, const struct work *work)
{
	bool has_work = work->stats.counted & COUNTED_WORK;
	GString *lines = output_buffer(output);

	g_string_append_printf(lines, PATHS_HEADER "%d\n",
			       has_work ? PATHS_OF_WORK : PATHS_OF_CALLS);
	path_lines_print(output, work->paths, calls_of);
	if (has_work)
		print_functions(output, work);
	g_string_append_printf(lines, PATHS_END "%" PRIu64, work->stats.lost);
	append_number(lines, " partial", work->stats.partial);
	if (has_work)
		append_ending(lines, work);
	g_string_append_c(lines, '\n');
}

static void paths_finish(struct sink *sink, const struct stats *stats)
{
	struct paths_view *view = (struct paths_view *)sink;
	struct end_report *report = &view->profile.report;

	work_on_finish(&view->work, stats, report->options.counted ?: COUNTED_WORK);
	paths_print(report->output, &view->work);
	end_report_finish(report, stats);
	if (report->options.counted & ~stats->counted)
		report->options.warn(
			"some of what --count asks for is missing: only record --count keeps it, and loops only for the whole run");
}

static void paths_heap(struct sink *sink, const struct heap_event *event)
{
	work_on_heap(&((struct paths_view *)sink)->work, event);
}

static void paths_notice(struct sink *sink, struct task *task, const struct notice *notice)
{
	work_on_notice(&((struct paths_view *)sink)->work, task, notice);
	((struct paths_view *)sink)->on_notice(sink, task, notice);
}

static void paths_task_end(struct sink *sink, struct task *task)
{
	work_on_task_end(&((struct paths_view *)sink)->work, task);
}

static void paths_tally(struct sink *sink, const struct tally *tally)
{
	work_on_tally(&((struct paths_view *)sink)->work, tally);
}

static void paths_free(struct sink *sink)
{
	work_clear(&((struct paths_view *)sink)->work);
	profile_free(sink);
}

struct sink *paths_new(struct output *output, const struct view_options *options)
{
	struct paths_view *view = g_new(struct paths_view, 1);
	struct sink *sink = &view->profile.report.sink;

	profile_init(&view->profile, output, options, CALL_PATHS_STABLE);
	work_init(&view->work, view->profile.paths);
	view->on_notice = sink->notice;
	sink->heap = paths_heap;
	sink->notice = paths_notice;
	sink->task_end = paths_task_end;
	sink->tally = paths_tally;
	sink->finish = paths_finish;
	sink->free = paths_free;
	return sink;
}
