/* What to read of a trace file, and what the file says of itself. */
#pragma once

#include "tracer/trace/stack.h"

enum bound_kind {
	BOUND_NONE,
	BOUND_SINCE_START,
	BOUND_OF_DAY, /* local time */
	BOUND_OF_CLOCK, /* as the events have it */
};

struct bound {
	enum bound_kind kind;
	uint64_t ns;
};

/* Some chunks that can be read alone, since all but the first stretch start with a checkpoint. */
struct stretch {
	uint64_t offset;
	uint64_t first_ns; /* these two bound the times of its events */
	uint64_t last_ns;
	uint64_t size; /* of its events, unpacked */
};

struct recording {
	GPtrArray *functions; /* struct known */
	GPtrArray *sites; /* by their numbers in the file */
	struct heap_sites *kept_sites;
	struct stats stats;
	GPtrArray *omissions;
	GArray *stretches; /* NULL unless its index has been read; all the rest is then known */
	uint64_t start_ns; /* of its first event */
	uint64_t epoch_ns;
};

struct replay_options {
	struct calls calls;
	/* Both may be NULL. The first says whether to show a function, and may set its `focus`. */
	bool (*choose)(void *context, struct function *function);
	void (*on_progress)(void *context, uint64_t calls, bool is_done);
	void *context;
	uint32_t first_index; /* of a function */
	const char *needs_calls; /* an option that rules out a sampled profile, or NULL */
	struct bound from;
	struct bound to;
	const GArray *tids; /* int; with none, every thread */
	bool keeps_starts; /* of the calls that are open when the window starts */
};
