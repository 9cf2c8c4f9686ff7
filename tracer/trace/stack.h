/* The open calls on one stack. It applies -F and -D, and passes what is shown to the sink. */
#pragma once

#include "tracer/trace/sink.h"

#define STACK_MAX_DEPTH (1U << 20)
#define STACK_BUCKETS 64
#define STACK_MAX_SLOTS (1U << 24) /* of goroutines */

/* What all the stacks of a trace share. */
struct calls {
	struct sink *sink;
	bool needs_focus;
	bool wants_raw_times;
	uint32_t max_depth;
	uint64_t last_id;
	uint64_t open_count; /* of the calls that have ids, those that are not counted */
	uint64_t counted; /* calls that a sampled profile has only as numbers */
	uint64_t too_deep;
	uint64_t root_ns; /* what the roots took, and what tracing added to that */
	uint64_t overhead_ns;
	GArray *families; /* by the slot of a goroutine; NULL until one is in the focus */
	uint32_t last_family;
	uint64_t entering_sp; /* live, these two are those of the call that is being pushed */
	uint64_t entering_return_address;
};

struct frame {
	struct call call;
	uint64_t sp; /* at entry. These six belong to whoever pairs the events. */
	uint64_t return_address;
	bool is_runtime;
	bool is_unwound_to;
	bool expects_retry;
	bool is_abandoned;
	bool is_shown;
	bool is_in_focus;
	uint64_t source_data; /* for a sink that the source of the calls has put in front */
	uint32_t *bucket;
	uint32_t next_in_bucket;
	int tid; /* a coroutine may leave it on another thread, whose overhead is unrelated */
};

struct stack {
	struct frame *frames; /* outermost first */
	struct frame *top; /* NULL when empty */
	uint32_t len;
	uint32_t capacity;
	uint32_t slot; /* of the goroutine whose family its open root is in, or 0 */
	uint64_t left_at; /* the stack pointer when its thread switched away */
	uint64_t key; /* while it is parked: what its runtime knows it by */
	/* One more than the index of an outermost call of a function, chained by hash. */
	uint32_t buckets[STACK_BUCKETS];
};

/* False at the depth limit. */
bool stack_grow(struct stack *stack, struct calls *calls);
void stack_free(struct stack *stack);
void stack_pass_count(struct calls *calls, struct task *task, const struct function *caller,
		      const struct function *callee, uint64_t count);
/* A goroutine that is started in the focus is in it too. */
void stack_pass_spawn(struct calls *calls, uint32_t parent, uint32_t child);
/* Whether a goroutine's call, with no parent in the focus, is in that. These two keep its family.
 */
bool stack_join_family(struct stack *stack, struct calls *calls, struct task *task, bool is_focus);
void stack_leave_family(struct stack *stack, struct calls *calls);
void stack_clear_calls(struct calls *calls);
/* Works out the waits of a call that is ending, and adds them to its parent's. */
void stack_split_duration(struct frame *frame, const struct task *task, uint64_t duration_ns);
void stack_fill_stats(const struct calls *calls, struct stats *stats);

static inline uint64_t stack_count(const struct calls *calls)
{
	return calls->last_id - calls->open_count + calls->counted;
}

static inline struct frame *stack_top(const struct stack *stack)
{
	return stack->top;
}

/* Whether a counted call of the function is open. The sink must not ignore recursion. */
static inline bool stack_holds(const struct stack *stack, const struct function *function)
{
	uint32_t at = stack->buckets[function->index % STACK_BUCKETS];

	while (at && stack->frames[at - 1].call.function != function)
		at = stack->frames[at - 1].next_in_bucket;
	return at;
}

static inline void stack_note_recursion(struct stack *stack, struct frame *frame,
					const struct function *function)
{
	uint32_t *bucket = &stack->buckets[function->index % STACK_BUCKETS];

	frame->bucket = bucket;
	frame->next_in_bucket = *bucket;
	if (stack_holds(stack, function))
		frame->call.recursive = true;
	else
		*bucket = stack->len;
}

/* NULL past the depth limit. The frame's address is good until the next push. */
G_ALWAYS_INLINE static inline struct frame *stack_push(struct stack *stack, struct calls *calls,
						       struct task *task,
						       const struct function *function,
						       uint64_t ts_ns, bool was_open)
{
	if (G_UNLIKELY(stack->len == stack->capacity) && !stack_grow(stack, calls))
		return NULL;
	/* Between a shown frame and the root of its focus, every frame is shown. */
	const struct call *parent =
		stack->top && stack->top->is_in_focus ? &stack->top->call : NULL;
	struct frame *frame = stack->top ? stack->top + 1 : stack->frames;
	uint32_t depth = parent ? parent->depth + 1 : 0;
	struct sink *sink = calls->sink;

	stack->top = frame;
	stack->len++;
	/* Field by field, since clearing the whole frame first takes as long as all the rest. */
	frame->call.function = function;
	frame->call.start_ns = ts_ns;
	frame->call.depth = depth;
	frame->is_runtime = frame->is_unwound_to = frame->expects_retry = frame->is_abandoned =
		false;
	frame->is_in_focus = frame->is_shown = true;
	if (G_UNLIKELY(!parent || depth >= calls->max_depth)) {
		frame->is_in_focus = parent || function->focus || !calls->needs_focus;
		if (!parent && calls->needs_focus && task->goroutine.slot)
			frame->is_in_focus = stack_join_family(stack, calls, task, function->focus);
		frame->is_shown = frame->is_in_focus && depth < calls->max_depth;
		if (!frame->is_shown)
			return frame;
	}
	frame->tid = task->tid;
	frame->bucket = NULL;
	frame->call.id = ++calls->last_id;
	frame->call.child_ns = frame->call.view = 0;
	frame->call.overhead_ns = task->overhead_ns;
	frame->call.was_open = was_open;
	frame->call.recursive = false;
	frame->call.has_waits = task->has_waits;
	if (G_UNLIKELY(task->has_waits)) {
		frame->call.waits = task->waited;
		frame->call.child_waits = (struct waits){ 0 };
	}
	calls->open_count += was_open;
	if (!sink->ignores_recursion && !was_open)
		stack_note_recursion(stack, frame, function);
	if (sink->enter)
		sink->enter(sink, task, &frame->call, parent);
	return frame;
}

G_ALWAYS_INLINE static inline void stack_pop(struct stack *stack, struct calls *calls,
					     struct task *task, uint64_t ts_ns, enum how how)
{
	struct frame *frame = stack->top;
	struct call *call = &frame->call;

	stack->top = --stack->len ? frame - 1 : NULL;
	if (G_UNLIKELY(stack->slot) && frame->is_shown && !call->depth)
		stack_leave_family(stack, calls);
	if (!frame->is_shown || !calls->sink->leave)
		return;
	if (frame->bucket)
		*frame->bucket = frame->next_in_bucket;
	/* A coroutine may end on a thread whose clock reading was drained earlier. */
	ts_ns = MAX(ts_ns, call->start_ns);
	call->overhead_ns = calls->wants_raw_times || frame->tid != task->tid
				    ? 0
				    : task->overhead_ns - call->overhead_ns;

	uint64_t duration_ns = call_duration(call, ts_ns);

	if (G_UNLIKELY(call->has_waits))
		stack_split_duration(frame, task, duration_ns);
	if (call->depth) {
		frame[-1].call.child_ns += duration_ns;
	} else {
		calls->root_ns += duration_ns;
		calls->overhead_ns += MIN(call->overhead_ns, ts_ns - call->start_ns);
	}
	calls->sink->leave(calls->sink, task, call, ts_ns, how);
}
