/* Turns held events back into calls for the next sink. */
#pragma once

#include "tracer/trace/filter/held_event.h"
#include "tracer/trace/relay.h"
#include "tracer/trace/stack.h"

/* The first member of a filter's struct. */
struct replayer {
	struct relay relay;
	struct calls calls;
	bool ignores_order; /* among a thread's stacks: each may pass as soon as it is decided */
	GHashTable *stacks; /* root to struct stack, while it has open calls */
};

void replayer_init(struct replayer *replayer, struct sink *next, bool wants_raw_times);
void replayer_clear(struct replayer *replayer);
/* Gives back one reference. The last one ends the task in the next sink. */
void replayer_release(struct replayer *replayer, struct held_task *task);
void replayer_pass_notice(struct replayer *replayer, struct held_task *task,
			  const struct notice *notice);
/* Passes the event on, then drops it. An end is left out if its entry was never passed on. */
void replayer_replay(struct replayer *replayer, struct held_event *event);
/* Frees what the event holds, without passing it on. */
void replayer_drop(struct replayer *replayer, struct held_event *event);
/* Closes the calls that are still open, as if the trace ended at the task's latest event. */
void replayer_close_all(struct replayer *replayer, struct held_task *task, uint64_t ts_ns);
/* A filter's hooks, for one that passes notices straight on. */
void replayer_on_notice(struct sink *sink, struct task *task, const struct notice *notice);
void replayer_on_task_end(struct sink *sink, struct task *task);
