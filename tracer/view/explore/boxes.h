/* A timeline: rows of boxes in each lane. Calls that are too short to tell apart share a box. */
#pragma once

#include "tracer/trace/sink.h"

struct boxes {
	struct sink sink;
	GHashTable *lanes; /* by key */
	uint64_t least_ns; /* it doubles whenever there would be more than `most_bytes` */
	uint64_t most_bytes;
	uint64_t bytes;
	uint64_t first_ns;
	uint64_t last_ns;
	uint64_t glimpse_ns; /* if not 0, the calls are only those that were open at this time */
};

/* Its sink must come after the lanes. It uses task->view, and has no finish or free. */
struct boxes *boxes_new(uint64_t least_ns, uint64_t most_bytes);
void boxes_free(struct boxes *boxes);
/* The values of a call that is ending, or NULL. The caller frees them. */
char *boxes_describe(const struct task *task, const struct call *call);
/* An object, with times that count from `origin_ns`. */
void boxes_append_json(GString *text, const struct boxes *boxes, uint64_t origin_ns);
