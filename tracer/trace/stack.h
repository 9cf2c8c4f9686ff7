/* The open calls on one stack. It applies -F and -D, and passes what is shown to the sink. */
#pragma once

#include "tracer/trace/sink.h"

#define STACK_MAX_DEPTH (1U << 20)
#define STACK_BUCKETS 64

/* What all the stacks of a trace share. */
struct calls {
	struct sink *sink;
	bool needs_focus;
	bool wants_raw_times;
	uint32_t max_depth;
	uint64_t last_id;
	uint64_t count;
	uint64_t too_deep;
};

struct frame {
	struct call call;
	uint64_t sp; /* at entry. These five belong to whoever pairs the events. */
	uint64_t return_address;
	bool is_runtime;
	bool is_doomed;
	bool expects_retry;
	bool is_shown;
	bool is_in_focus;
	uint32_t next_in_bucket;
	int tid; /* a coroutine may leave it on another thread, whose overhead is unrelated */
};

struct stack {
	struct frame *frames; /* outermost first */
	uint32_t len;
	uint32_t capacity;
	uint64_t left_at; /* the stack pointer when its thread switched away */
	/* One more than the index of an outermost call of a function, chained by hash. */
	uint32_t buckets[STACK_BUCKETS];
};

/* NULL past the depth limit. The frame's address is good until the next push. */
struct frame *stack_push(struct stack *stack, struct calls *calls, struct task *task,
			 const struct function *function, uint64_t ts_ns, bool was_open);
void stack_pop(struct stack *stack, struct calls *calls, struct task *task, uint64_t ts_ns,
	       enum how how);
void stack_free(struct stack *stack);

static inline struct frame *stack_top(const struct stack *stack)
{
	return stack->len ? &stack->frames[stack->len - 1] : NULL;
}
