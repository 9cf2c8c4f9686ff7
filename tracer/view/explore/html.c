/* --format=html: the viewer as one file, with as many of the calls as fit. */
#include "tracer/view/end_report.h"
#include "tracer/view/explore/boxes.h"
#include "tracer/view/explore/heap_curve.h"
#include "tracer/view/explore/page.h"
#include "tracer/view/text/expected.h"
#include "tracer/view/text/jsonl.h"

enum {
	TIMELINE_BYTES = 7 << 20
};

struct html {
	struct end_report report;
	struct census *census;
	struct boxes *boxes;
	struct heap_curve *curve;
	struct expected expected;
	uint64_t epoch_ns;
};

static void html_enter(struct sink *sink, struct task *task, struct call *call,
		       const struct call *parent)
{
	struct html *html = (struct html *)sink;

	html->epoch_ns = task->epoch_ns;
	expected_note_entry(&html->expected, &html->report.options, task);
	html->census->sink.enter(&html->census->sink, task, call, parent);
	html->boxes->sink.enter(&html->boxes->sink, task, call, parent);
}

static void html_leave(struct sink *sink, struct task *task, const struct call *call,
		       uint64_t end_ns, enum how how)
{
	struct html *html = (struct html *)sink;

	html->census->sink.leave(&html->census->sink, task, call, end_ns, how);
	if (html->census->renewed)
		html->census->renewed->text = boxes_describe(task, call);
	html->boxes->sink.leave(&html->boxes->sink, task, call, end_ns, how);
}

static void html_heap(struct sink *sink, const struct heap_event *event)
{
	heap_curve_add(((struct html *)sink)->curve, event);
}

static void html_task_end(struct sink *sink, struct task *task)
{
	struct sink *boxes = &((struct html *)sink)->boxes->sink;

	boxes->task_end(boxes, task);
}

static void html_finish(struct sink *sink, const struct stats *stats)
{
	struct html *html = (struct html *)sink;
	uint64_t origin_ns = MIN(html->boxes->first_ns, html->boxes->last_ns);
	json_t *functions = json_object(), *figures = page_figures(html->census, origin_ns, 1);
	g_autoptr(GString) data = g_string_new("{\"meta\":");

	for (guint i = 0; i < html->census->rows->len; i++)
		if (html->census->rows->pdata[i])
			page_add_function(
				functions,
				((struct census_row *)html->census->rows->pdata[i])->function);
	json_object_set_new(figures, "heap", heap_curve_json(html->curve, origin_ns));
	jsonl_append(data, page_meta(functions, stats, html->boxes->last_ns - origin_ns,
				     html->epoch_ns ? html->epoch_ns + origin_ns : 0));
	jsonl_append(g_string_append(data, ",\"figures\":"), figures);
	boxes_append_json(g_string_append(data, ",\"timeline\":"), html->boxes, origin_ns);
	page_append(output_buffer(html->report.output), g_string_append_c(data, '}')->str);
	end_report_finish(&html->report, stats);
	expected_warn(&html->expected, &html->report.options);
}

static void html_free(struct sink *sink)
{
	struct html *html = (struct html *)sink;

	census_free(html->census);
	boxes_free(html->boxes);
	heap_curve_free(html->curve);
	end_report_clear(&html->report);
	g_free(html);
}

struct sink *html_new(struct output *output, const struct view_options *options)
{
	struct html *html = g_new(struct html, 1);
	struct sink *sink = &html->report.sink;

	*html = (struct html){ .census = census_new(),
			       .boxes = boxes_new(0, TIMELINE_BYTES),
			       .curve = heap_curve_new() };
	end_report_init(&html->report, output, options, true);
	sink->enter = html_enter;
	sink->leave = html_leave;
	sink->heap = html_heap;
	sink->task_end = html_task_end;
	sink->finish = html_finish;
	sink->free = html_free;
	return sink;
}
