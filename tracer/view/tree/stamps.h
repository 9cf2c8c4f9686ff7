/* The times that -t and -r put at the start of the tree's lines. */
#pragma once

#include "tracer/view/view.h"

/* `previous_ns` is the time of the thread's last line, or 0. Each time is followed by a space. */
void stamps_append(GString *line, const struct view_options *options, const struct task *task,
		   uint64_t ts_ns, uint64_t previous_ns);
