/* --interval: gives each period to a view of its own. A call counts in the period in which it ends.
 */
#include "tracer/view/end_report.h"
#include "tracer/view/text/format.h"
#include "tracer/view/text/jsonl.h"

/* How long after its time an event may still come, since threads are not in order. */
#define LIVE_LAG_NS UINT64_C(100000000)
#define RECORDED_LAG_NS UINT64_C(2000000000)

struct interval {
	struct end_report report;
	const struct view *view;
	GTree *periods; /* by number: the sink of each that has events and has not been printed */
	struct sink *latest;
	uint64_t latest_number;
	uint64_t printed; /* how many periods are over */
	uint64_t start_ns; /* 0 until the first event */
	uint64_t last_ns;
};

static int compare_numbers(const void *a, const void *b)
{
	return ((uintptr_t)a > (uintptr_t)b) - ((uintptr_t)a < (uintptr_t)b);
}

static struct sink *period_at(struct interval *interval, uint64_t ts_ns)
{
	struct view_options options = interval->report.options;

	interval->start_ns = interval->start_ns ?: ts_ns;
	interval->last_ns = MAX(interval->last_ns, ts_ns);
	uint64_t number = MAX((ts_ns - MIN(ts_ns, interval->start_ns)) / options.interval_ns,
			      interval->printed);

	if (interval->latest && number == interval->latest_number)
		return interval->latest;
	options.is_period = true;
	interval->latest_number = number;
	interval->latest = g_tree_lookup(interval->periods, GSIZE_TO_POINTER(number))
				   ?: interval->view->new (interval->report.output, &options);
	g_tree_insert(interval->periods, GSIZE_TO_POINTER(number), interval->latest);
	return interval->latest;
}

static void interval_enter(struct sink *sink, struct task *task G_GNUC_UNUSED, struct call *call,
			   const struct call *parent G_GNUC_UNUSED)
{
	struct interval *interval = (struct interval *)sink;

	interval->start_ns = interval->start_ns ?: call->start_ns;
}

static void interval_leave(struct sink *sink, struct task *task, const struct call *call,
			   uint64_t end_ns, enum how how)
{
	struct sink *period = period_at((struct interval *)sink, end_ns);

	period->leave(period, task, call, end_ns, how);
}

static void interval_heap(struct sink *sink, const struct heap_event *event)
{
	struct sink *period = period_at((struct interval *)sink, event->ts_ns);

	/* A period knows too few of the blocks for a scan to mean anything. */
	if (event->kind < HEAP_SCAN)
		period->heap(period, event);
}

static void print_heading(const struct interval *interval, uint64_t from_ns, uint64_t to_ns)
{
	GString *line = output_buffer(interval->report.output);

	if (!interval->report.options.json) {
		g_string_append_printf(line, "\n# from %.3f s to %.3f s\n", (double)from_ns / 1e9,
				       (double)to_ns / 1e9);
		return;
	}
	json_t *object = json_pack("{ss}", "type", "interval");

	jsonl_set_number(object, "from_ns", interval->start_ns + from_ns);
	jsonl_set_number(object, "to_ns", interval->start_ns + to_ns);
	jsonl_append_line(line, object);
}

/* Those that have ended by `ts_ns`. A period in which nothing happened is left out. */
static void print_periods(struct interval *interval, uint64_t ts_ns)
{
	uint64_t length_ns = interval->report.options.interval_ns;

	if (!interval->start_ns || ts_ns < interval->start_ns)
		return;
	interval->printed = MAX(interval->printed, (ts_ns - interval->start_ns) / length_ns);
	for (GTreeNode *first; (first = g_tree_node_first(interval->periods)) &&
			       GPOINTER_TO_SIZE(g_tree_node_key(first)) < interval->printed;) {
		struct sink *period = g_tree_node_value(first);
		uint64_t from_ns = GPOINTER_TO_SIZE(g_tree_node_key(first)) * length_ns;
		uint64_t to_ns = from_ns + length_ns;

		print_heading(interval, from_ns,
			      ts_ns == UINT64_MAX ? CLAMP(interval->last_ns - interval->start_ns,
							  from_ns, to_ns)
						  : to_ns);
		period->finish(period, &(struct stats){ 0 });
		period->free(period);
		g_tree_remove(interval->periods, g_tree_node_key(first));
		interval->latest = NULL;
	}
}

static bool interval_tick(struct sink *sink, uint64_t now_ns)
{
	struct interval *interval = (struct interval *)sink;

	print_periods(interval,
		      now_ns ? now_ns - MIN(now_ns, LIVE_LAG_NS)
			     : interval->last_ns - MIN(interval->last_ns, RECORDED_LAG_NS));
	return output_flush(interval->report.output);
}

static void interval_finish(struct sink *sink, const struct stats *stats)
{
	struct interval *interval = (struct interval *)sink;

	print_periods(interval, UINT64_MAX);
	if (interval->report.options.heap && !interval->start_ns)
		interval->report.options.warn(
			"the trace holds no heap, which only record --heap keeps");
	end_report_finish(&interval->report, stats);
}

static gboolean free_period(void *number G_GNUC_UNUSED, void *period, void *context G_GNUC_UNUSED)
{
	((struct sink *)period)->free(period);
	return false;
}

static void interval_free(struct sink *sink)
{
	struct interval *interval = (struct interval *)sink;

	g_tree_foreach(interval->periods, free_period, NULL);
	g_tree_unref(interval->periods);
	end_report_clear(&interval->report);
	g_free(interval);
}

struct sink *interval_new(struct output *output, const struct view_options *options,
			  const struct view *view)
{
	struct interval *interval = g_new0(struct interval, 1);
	struct sink *sink = &interval->report.sink;

	end_report_init(&interval->report, output, options, false);
	interval->report.options.heap_limits = NULL;
	interval->view = view;
	interval->periods = g_tree_new(compare_numbers);
	sink->enter = options->heap ? NULL : interval_enter;
	sink->leave = options->heap ? NULL : interval_leave;
	sink->ignores_recursion = options->heap;
	sink->heap = options->heap ? interval_heap : NULL;
	sink->tick = interval_tick;
	sink->finish = interval_finish;
	sink->free = interval_free;
	return sink;
}
