#include "tracer/view/tree/tree_json.h"

#include "tracer/view/text/format.h"
#include "tracer/view/text/jsonl.h"
#include "tracer/view/text/waits.h"
#include "tracer/view/tree/details.h"

static void render_name(GString *text, const struct function *function, bool color G_GNUC_UNUSED)
{
	g_string_append(text, ",\"function\":");
	jsonl_append(text, jsonl_string(function->name));
	g_string_append(text, ",\"module\":");
	jsonl_append(text, jsonl_string(function->module));
	if (function->short_name)
		jsonl_append(g_string_append(text, ",\"short\":"),
			     jsonl_string(function->short_name));
	if (function->is_inlined)
		g_string_append(text, ",\"inlined\":true");
	if (!function->file)
		return;
	jsonl_append(g_string_append(text, ",\"file\":"), jsonl_string(function->file));
	format_number(g_string_append(text, ",\"line\":"), function->line);
}

struct names *tree_json_names(void)
{
	return names_new(render_name, false);
}

static void append_number(GString *line, const char *lead, uint64_t number)
{
	g_string_append(line, lead);
	format_number(line, number);
}

static void append_when_and_who(GString *line, uint64_t ts_ns, const struct task *task)
{
	append_number(line, ",\"ts_ns\":", ts_ns);
	append_number(line, ",\"pid\":", task->pid);
	append_number(line, ",\"tid\":", task->tid);
}

void tree_json_enter(GString *line, struct names *names, const struct task *task,
		     const struct call *call, const struct call *parent)
{
	g_string_append(line, call->was_open ? "{\"type\":\"open\"" : "{\"type\":\"enter\"");
	append_number(line, ",\"id\":", call->id);
	if (parent)
		append_number(line, ",\"parent\":", parent->id);
	else
		g_string_append(line, ",\"parent\":null");
	append_when_and_who(line, call->start_ns, task);
	append_number(line, ",\"depth\":", call->depth);
	if (task->goroutine.id)
		append_number(line, ",\"goroutine\":", task->goroutine.id);
	if (task->goroutine.parent)
		append_number(line, ",\"parent_goroutine\":", task->goroutine.parent);
	names_append(names, line, call->function);
	details_append_json(line, task->detail);
	g_string_append(line, "}\n");
}

void tree_json_leave(GString *line, struct names *names, const struct task *task,
		     const struct call *call, uint64_t end_ns, enum how how)
{
	static const char *const endings[] = {
		[HOW_RETURN] = ",\"how\":\"return\"}\n", [HOW_UNWIND] = ",\"how\":\"unwind\"}\n",
		[HOW_TAIL] = ",\"how\":\"tail\"}\n",	 [HOW_EXIT] = ",\"how\":\"exit\"}\n",
		[HOW_DETACH] = ",\"how\":\"detach\"}\n", [HOW_CUT] = ",\"how\":\"cut\"}\n",
	};

	append_number(line, "{\"type\":\"leave\",\"id\":", call->id);
	append_when_and_who(line, end_ns, task);
	names_append(names, line, call->function);
	append_number(line, ",\"duration_ns\":", call_duration(call, end_ns));
	if (call->has_waits)
		waits_append_json(line, call->waits, call_duration(call, end_ns));
	details_append_json(line, task->detail);
	g_string_append(line, endings[how]);
}
