/* A timeline for Perfetto, which drops the events of a track unless they nest. */
#include "tracer/view/timeline/chrome.h"

#include "tracer/view/end_report.h"
#include "tracer/view/footer.h"
#include "tracer/view/text/jsonl.h"
#include "tracer/view/text/notice.h"
#include "tracer/view/timeline/chrome_events.h"

#define OPENING "{\"traceEvents\":[\n"

struct chrome {
	struct end_report report;
	void (*end_report_notice)(struct sink *sink, struct task *task,
				  const struct notice *notice);
	struct names *names;
	bool has_events;
	uint64_t dropped_calls;
	uint64_t dropped_notices;
};

/* Each line starts with the comma, since it is written whole before the next event is known. */
static GString *begin_line(struct chrome *chrome, struct task *task)
{
	GString *line = output_buffer(chrome->report.output);

	g_string_append(line, chrome->has_events ? "," : OPENING " ");
	chrome->has_events = true;
	task->view = task; /* it has been shown */
	return line;
}

static void end_line(struct chrome *chrome)
{
	GString *line = output_buffer(chrome->report.output);

	g_string_append_c(line, '\n');
	output_commit(chrome->report.output);
}

static void print_name(struct chrome *chrome, struct task *task, const char *kind)
{
	chrome_events_name(begin_line(chrome, task), task, kind);
	end_line(chrome);
}

static void chrome_leave(struct sink *sink, struct task *task, const struct call *call,
			 uint64_t end_ns, enum how how G_GNUC_UNUSED)
{
	struct chrome *chrome = (struct chrome *)sink;

	if (output_is_congested(chrome->report.output)) {
		chrome->dropped_calls += !call->was_open;
		return;
	}
	chrome_events_call(begin_line(chrome, task), chrome->names, task, call, end_ns);
	end_line(chrome);
}

static void chrome_notice(struct sink *sink, struct task *task, const struct notice *notice)
{
	struct chrome *chrome = (struct chrome *)sink;

	chrome->end_report_notice(sink, task, notice);
	if (output_is_congested(chrome->report.output) && !notice_is_death(notice)) {
		chrome->dropped_notices++;
		return;
	}
	chrome_events_notice(begin_line(chrome, task), task, notice);
	end_line(chrome);
}

/* Names come last, since a thread is usually named after it has started. */
static void chrome_task_end(struct sink *sink, struct task *task)
{
	struct chrome *chrome = (struct chrome *)sink;
	bool is_shown = task->view;

	if ((*task->name || task->lane_kind) && is_shown)
		print_name(chrome, task, "thread_name");
	/* Even a leader that made no call names the process of its threads. */
	if (*task->name && task->tid == task->pid && !task->lane_kind &&
	    (is_shown || !output_is_congested(chrome->report.output)))
		print_name(chrome, task, "process_name");
	task->view = NULL;
}

static void chrome_finish(struct sink *sink, const struct stats *stats)
{
	struct chrome *chrome = (struct chrome *)sink;
	GString *line = output_buffer(chrome->report.output);
	struct stats shown = *stats;
	g_autofree char *omission =
		footer_describe_drops(chrome->dropped_calls, chrome->dropped_notices);

	shown.lost += chrome->dropped_calls;
	if (!chrome->has_events)
		g_string_append(line, OPENING);
	g_string_append(line, "],\"displayTimeUnit\":\"ns\",\"otherData\":");
	jsonl_append(line, footer_json(&shown, omission));
	g_string_append(line, "}\n");
	end_report_finish(&chrome->report, &shown);
	if (omission)
		chrome->report.options.warn(omission);
}

static void chrome_free(struct sink *sink)
{
	struct chrome *chrome = (struct chrome *)sink;

	names_free(chrome->names);
	end_report_clear(&chrome->report);
	g_free(chrome);
}

struct sink *chrome_new(struct output *output, const struct view_options *options)
{
	struct chrome *chrome = g_new0(struct chrome, 1);
	struct sink *sink = &chrome->report.sink;

	end_report_init(&chrome->report, output, options, true);
	chrome->end_report_notice = sink->notice;
	chrome->names = chrome_events_names();
	sink->leave = chrome_leave;
	sink->notice = chrome_notice;
	sink->task_end = chrome_task_end;
	sink->finish = chrome_finish;
	sink->free = chrome_free;
	return sink;
}
