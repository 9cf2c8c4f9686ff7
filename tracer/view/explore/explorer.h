/* Answers the viewer's questions about a recording with an index, each in a bounded time. */
#pragma once

#include "tracer/trace/file/replay.h"

struct explorer;

/* In nanoseconds since the start of the trace. */
struct range_of_time {
	uint64_t from_ns;
	uint64_t to_ns;
};

/* The recording and the descriptor stay the caller's. */
struct explorer *explorer_new(struct recording *recording, int fd);
void explorer_free(struct explorer *explorer);
/* Each of these appends JSON. */
void explorer_meta(struct explorer *explorer, GString *text);
void explorer_timeline(struct explorer *explorer, struct range_of_time range, unsigned width,
		       GString *text);
/* Of a long range, an estimate until they have been counted in the background. */
void explorer_figures(struct explorer *explorer, struct range_of_time range, GString *text);
