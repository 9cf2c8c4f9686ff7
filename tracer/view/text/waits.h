/* How a duration splits into CPU time and waits. */
#pragma once

#include <glib.h>

#include "tracer/trace/call.h"

/* Such as "  (cpu 412us, blocked 155ms)", or nothing if the call did not wait. */
void waits_append_text(GString *line, const struct call *call, uint64_t duration_ns, bool color);
/* The three keys, each with a comma before it. */
void waits_append_json(GString *line, struct waits waits, uint64_t duration_ns);
