/* The first member of a sink that replaces some hooks, and passes the rest on to another sink. */
#pragma once

#include "tracer/trace/sink.h"

struct relay {
	struct sink sink;
	struct sink *next;
};

/* Sets every hook but `free`. */
void relay_init(struct relay *relay, struct sink *next);
void relay_enter(struct sink *sink, struct task *task, struct call *call,
		 const struct call *parent);
void relay_leave(struct sink *sink, struct task *task, const struct call *call, uint64_t end_ns,
		 enum how how);
/* Finishes the next sink, with more omissions. Those that are NULL are left out. */
void relay_finish_with(struct sink *sink, const struct stats *stats, const char *const *sentences,
		       size_t count);
