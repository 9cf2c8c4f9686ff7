/* Feeds a trace file, which is untrusted, to a sink. */
#pragma once

#include <stdio.h>

#include "tracer/trace/stack.h"

struct replay_options {
	struct calls calls;
	/* Both may be NULL. The first says whether to show a function, and may set its `focus`. */
	bool (*choose)(void *context, struct function *function);
	void (*on_progress)(void *context, uint64_t calls, bool is_done);
	void *context;
	uint32_t first_index; /* of a function */
	const char *needs_calls; /* an option that rules out a sampled profile, or NULL */
};

struct replay_findings {
	bool is_cut;
	bool has_waits;
};

/*
 * The caller has read the header. Unless it cannot take a sampled profile, the sink is always
 * finished: it gets every whole chunk, and `partial` is set if the end is missing. A corrupt file
 * is an error; one that was cut short is not.
 */
bool replay_run(FILE *file, const struct replay_options *options, struct replay_findings *found,
		GError **error);
