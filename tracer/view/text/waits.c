#include "tracer/view/text/waits.h"

#include "tracer/view/text/format.h"

void waits_append_text(GString *line, const struct call *call, uint64_t duration_ns, bool color)
{
	static const char *const names[] = { "cpu ", "blocked ", "runnable " };
	const char *lead = "  (";

	if (!call->has_waits || !waits_sum(call->waits))
		return;
	/* What is left of a system call that waits is seldom of interest. */
	const uint64_t parts[] = { call->function->is_syscall
					   ? 0
					   : duration_ns - waits_sum(call->waits),
				   call->waits.blocked_ns, call->waits.runnable_ns };

	format_style(line, color, STYLE_DIM);
	for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
		if (!parts[i])
			continue;
		format_duration(g_string_append(g_string_append(line, lead), names[i]), parts[i],
				0);
		lead = ", ";
	}
	g_string_append_c(line, ')');
	format_style(line, color, STYLE_NONE);
}

void waits_append_json(GString *line, struct waits waits, uint64_t duration_ns)
{
	format_number(g_string_append(line, ",\"cpu_ns\":"), duration_ns - waits_sum(waits));
	format_number(g_string_append(line, ",\"blocked_ns\":"), waits.blocked_ns);
	format_number(g_string_append(line, ",\"runnable_ns\":"), waits.runnable_ns);
}
