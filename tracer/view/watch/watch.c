/* --watch: counts each period afresh, for the display. */
#include "tracer/view/end_report.h"
#include "tracer/view/explore/census.h"
#include "tracer/view/watch/display.h"

#define SECOND_NS UINT64_C(1000000000)

struct watch {
	struct end_report report;
	struct census *census;
	struct display *display; /* NULL until the first tick */
	uint64_t since_ns;
};

static void watch_enter(struct sink *sink, struct task *task, struct call *call,
			const struct call *parent)
{
	struct sink *census = &((struct watch *)sink)->census->sink;

	census->enter(census, task, call, parent);
}

static void watch_leave(struct sink *sink, struct task *task, const struct call *call,
			uint64_t end_ns, enum how how)
{
	struct sink *census = &((struct watch *)sink)->census->sink;

	census->leave(census, task, call, end_ns, how);
}

static void show(struct watch *watch, double seconds)
{
	GArray *rows = g_array_new(false, false, sizeof(struct watched_row)),
	       *edges = g_array_copy(rows);
	g_autoptr(GArray) counted = census_edges(watch->census);

	for (guint i = 0; i < watch->census->rows->len; i++) {
		const struct census_row *row = watch->census->rows->pdata[i];

		if (!row || !row->durations.count)
			continue;
		struct watched_row rates = { row->function,
					     NULL,
					     (double)row->durations.count / seconds,
					     (double)row->self_ns / seconds,
					     (double)row->total_ns / seconds,
					     histogram_percentile(&row->durations, 50),
					     histogram_percentile(&row->durations, 99),
					     row->durations.max };

		g_array_append_val(rows, rates);
	}
	for (guint i = 0; i < counted->len; i++) {
		const struct census_edge *edge = &g_array_index(counted, struct census_edge, i);
		struct watched_row rates = { edge->callee, edge->caller,
					     (double)edge->calls / seconds,
					     .total_ns = (double)edge->total_ns / seconds };

		g_array_append_val(edges, rates);
	}
	display_show(watch->display, rows, edges);
	census_reset(watch->census);
}

static bool watch_tick(struct sink *sink, uint64_t now_ns)
{
	struct watch *watch = (struct watch *)sink;
	const struct view_options *options = &watch->report.options;

	if (!watch->since_ns) {
		watch->since_ns = now_ns;
		watch->display = display_open(options);
		if (!watch->display)
			options->warn("--watch cannot use this terminal; check TERM");
	}
	if (!watch->display)
		return false;
	if (now_ns - watch->since_ns >= (options->interval_ns ?: SECOND_NS)) {
		show(watch, (double)(now_ns - watch->since_ns) / (double)SECOND_NS);
		watch->since_ns = now_ns;
	}
	if (!display_take_keys(watch->display))
		g_clear_pointer(&watch->display, display_close);
	return watch->display;
}

static void watch_finish(struct sink *sink, const struct stats *stats)
{
	struct watch *watch = (struct watch *)sink;

	g_clear_pointer(&watch->display, display_close);
	end_report_finish(&watch->report, stats);
}

static void watch_free(struct sink *sink)
{
	struct watch *watch = (struct watch *)sink;

	g_clear_pointer(&watch->display, display_close);
	census_free(watch->census);
	end_report_clear(&watch->report);
	g_free(watch);
}

struct sink *watch_new(struct output *output, const struct view_options *options)
{
	struct watch *watch = g_new0(struct watch, 1);
	struct sink *sink = &watch->report.sink;

	end_report_init(&watch->report, output, options, false);
	watch->census = census_new();
	sink->enter = watch_enter;
	sink->leave = watch_leave;
	sink->tick = watch_tick;
	sink->finish = watch_finish;
	sink->free = watch_free;
	return sink;
}
