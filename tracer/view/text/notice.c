#include "tracer/view/text/notice.h"

#include <signal.h>
#include <string.h>

#include "tracer/view/text/format.h"
#include "tracer/view/text/jsonl.h"

bool notice_is_death(const struct notice *notice)
{
	return notice->kind == NOTICE_EXIT && notice->signal;
}

char *notice_signal_name(int number)
{
	const char *name = sigabbrev_np(number);

	if (name)
		return g_strconcat("SIG", name, NULL);
	if (number == SIGRTMIN)
		return g_strdup("SIGRTMIN");
	if (number > SIGRTMIN && number <= SIGRTMAX)
		return g_strdup_printf("SIGRTMIN+%d", number - SIGRTMIN);
	return g_strdup_printf("SIG%d", number);
}

static void append_event(GString *line, const struct notice *notice)
{
	g_autofree char *name = notice_signal_name(notice->signal);

	switch (notice->kind) {
	case NOTICE_FORK:
		g_string_append_printf(line, "--- fork %d ---", notice->child_pid);
		break;
	case NOTICE_EXEC:
		g_string_append(line, "--- exec ");
		format_printable(line, notice->path ? notice->path : "?");
		g_string_append(line, " ---");
		break;
	case NOTICE_SIGNAL:
		g_string_append_printf(line, "--- %s ---", name);
		break;
	case NOTICE_EXIT:
		if (notice->signal)
			g_string_append_printf(line, "+++ killed by %s +++", name);
		else
			g_string_append_printf(line, "+++ exited with %d +++", notice->status);
		break;
	}
}

void notice_append_text(GString *lines, const char *prefix, const struct notice *notice, bool color)
{
	g_string_append(lines, prefix);
	append_event(lines, notice);
	g_string_append_c(lines, '\n');
	for (size_t i = 0; i < notice->stack_len; i++) {
		g_string_append_printf(lines, "%s  #%-2zu ", prefix, i);
		format_frame(lines, &notice->stack[i], color);
		g_string_append_c(lines, '\n');
	}
}

static json_t *stack_to_json(const struct notice *notice)
{
	json_t *stack = json_array();

	for (size_t i = 0; i < notice->stack_len; i++)
		json_array_append_new(stack, jsonl_frame(&notice->stack[i]));
	return stack;
}

void notice_append_json(GString *line, const struct task *task, const struct notice *notice)
{
	static const char *const types[] = {
		[NOTICE_FORK] = "fork",
		[NOTICE_EXEC] = "exec",
		[NOTICE_SIGNAL] = "signal",
		[NOTICE_EXIT] = "exit",
	};
	g_autofree char *name = notice_signal_name(notice->signal);
	json_t *object = json_pack("{ss sI si si}", "type", types[notice->kind], "ts_ns",
				   (json_int_t)notice->ts_ns, "pid", task->pid, "tid", task->tid);

	if (notice->kind == NOTICE_FORK)
		json_object_set_new(object, "child_pid", json_integer(notice->child_pid));
	else if (notice->kind == NOTICE_EXEC)
		json_object_set_new(object, "path", jsonl_string(notice->path));
	else if (notice->signal)
		json_object_set_new(object, "signal", json_string(name));
	else
		json_object_set_new(object, "status", json_integer(notice->status));
	if (notice_is_death(notice))
		json_object_set_new(object, "stack", stack_to_json(notice));
	jsonl_append_line(line, object);
}

bool notice_is_crash(const struct notice *notice)
{
	switch (notice->signal) {
	case SIGABRT:
	case SIGBUS:
	case SIGFPE:
	case SIGILL:
	case SIGQUIT:
	case SIGSEGV:
	case SIGSYS:
	case SIGTRAP:
	case SIGXCPU:
	case SIGXFSZ:
		return true;
	default:
		return false;
	}
}
