/* Events that a filter keeps back, and may tell to the next sink later. */
#pragma once

#include "tracer/trace/relay.h"
#include "tracer/trace/stack.h"

/* The next sink's own copy of a task, which lives as long as any memo of it. */
struct teller_task {
	struct task task;
	uint64_t references;
	void *kept; /* the filter's own */
};

struct memo {
	const struct function *function;
	struct teller_task *task;
	char *detail;
	uint64_t ts_ns;
	uint64_t overhead_ns;
	uint64_t root; /* the id of the outermost call on its stack */
	uint32_t depth;
	uint8_t how;
	bool is_leave;
	bool was_open;
};

/* A filter starts with this. */
struct teller {
	struct relay relay;
	struct calls calls;
	GHashTable *stacks; /* root to struct stack, while it has open calls */
};

void teller_init(struct teller *teller, struct sink *next, bool wants_raw_times);
void teller_clear(struct teller *teller);
/* The copy of a task, with its name brought up to date. It uses task->view. */
struct teller_task *teller_task(struct task *task);
struct teller_task *teller_hold(struct teller_task *task);
void teller_release(struct teller *teller, struct teller_task *task);
void teller_pass_notice(struct teller *teller, struct teller_task *task,
			const struct notice *notice);
/* Passes it on, and drops it. The end of a call that was never told is left out. */
void teller_tell(struct teller *teller, struct memo *memo);
/* Closes the calls that are still open, as if the trace ended at the task's latest memo. */
void teller_close_all(struct teller *teller, struct teller_task *task, uint64_t ts_ns);

struct memo memo_of(struct task *task, const struct call *call, uint64_t root, uint64_t ts_ns);
void memo_drop(struct teller *teller, struct memo *memo);
