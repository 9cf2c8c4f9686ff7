/* How each trace event is spelled. Each function appends one JSON object. */
#pragma once

#include "tracer/trace/sink.h"
#include "tracer/view/text/names.h"

struct names *chrome_events_names(void);
void chrome_events_call(GString *line, struct names *names, const struct task *task,
			const struct call *call, uint64_t end_ns);
void chrome_events_notice(GString *line, const struct task *task, const struct notice *notice);
/* `kind` is "thread_name" or "process_name". */
void chrome_events_name(GString *line, const struct task *task, const char *kind);
