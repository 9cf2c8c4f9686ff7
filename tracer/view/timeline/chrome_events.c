#include "tracer/view/timeline/chrome_events.h"

#include "tracer/view/text/format.h"
#include "tracer/view/text/jsonl.h"
#include "tracer/view/text/notice.h"
#include "tracer/view/text/waits.h"

#define LANES (UINT64_C(1) << 29) /* of each kind. Their ids lie above those of any thread. */

static void render_name(GString *text, const struct function *function, bool color G_GNUC_UNUSED)
{
	g_string_append(text, ",\"name\":");
	jsonl_append(text, jsonl_string(function->name));
	g_string_append(text, ",\"cat\":");
	jsonl_append(text, jsonl_string(function->module));
}

struct names *chrome_events_names(void)
{
	return names_new(render_name, false);
}

/* A double would lose the nanoseconds after a few months of uptime. */
static void append_microseconds(GString *line, const char *lead, uint64_t ns)
{
	g_string_append(line, lead);
	format_number(line, ns / 1000);
	g_string_append_c(line, '.');
	g_string_append_c(line, '0' + ns / 100 % 10);
	g_string_append_c(line, '0' + ns / 10 % 10);
	g_string_append_c(line, '0' + ns % 10);
}

static void open_event(GString *line, char phase, const struct task *task, uint64_t ts_ns)
{
	g_string_append(line, "{\"ph\":\"");
	g_string_append_c(line, phase);
	g_string_append(line, "\",\"pid\":");
	format_number(line, task->pid);
	g_string_append(line, ",\"tid\":");
	format_number(line, task->lane_kind ? task->lane_kind * LANES + task->lane % LANES
					    : (uint64_t)task->tid);
	append_microseconds(line, ",\"ts\":", ts_ns);
}

void chrome_events_call(GString *line, struct names *names, const struct task *task,
			const struct call *call, uint64_t end_ns)
{
	end_ns = MAX(end_ns, call->start_ns);
	open_event(line, 'X', task, call->start_ns);
	append_microseconds(line, ",\"dur\":", end_ns - call->start_ns);
	names_append(names, line, call->function);
	if (call->has_waits) {
		g_string_append(line, call->was_open ? ",\"args\":{\"open\":true"
						     : ",\"args\":{\"open\":false");
		waits_append_json(line, call->waits, call_duration(call, end_ns));
		g_string_append_c(line, '}');
	} else if (call->was_open) {
		g_string_append(line, ",\"args\":{\"open\":true}");
	}
	g_string_append_c(line, '}');
}

void chrome_events_notice(GString *line, const struct task *task, const struct notice *notice)
{
	static const char *const names[] = {
		[NOTICE_FORK] = "fork",
		[NOTICE_EXEC] = "exec",
		[NOTICE_SIGNAL] = "signal",
		[NOTICE_EXIT] = "exit",
	};

	open_event(line, 'I', task, notice->ts_ns);
	g_string_append_printf(line, ",\"s\":\"t\",\"name\":\"%s\",\"cat\":\"process\",\"args\":",
			       names[notice->kind]);
	notice_append_json(line, task, notice);
	/* In place of the newline that ends it. */
	line->str[line->len - 1] = '}';
}

void chrome_events_name(GString *line, const struct task *task, const char *kind)
{
	g_autofree char *name =
		task->lane_kind ? g_strdup_printf("%s %" G_GUINT64_FORMAT,
						  task->lane_kind == LANE_GOROUTINE ? "goroutine"
										    : "coroutine",
						  task->lane)
				: g_strndup(task->name, sizeof(task->name));

	open_event(line, 'M', task, 0);
	g_string_append_printf(line, ",\"name\":\"%s\",\"cat\":\"__metadata\",\"args\":", kind);
	jsonl_append(line, json_pack("{so}", "name", jsonl_string(name)));
	g_string_append_c(line, '}');
}
