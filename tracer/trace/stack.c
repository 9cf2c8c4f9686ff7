#include "tracer/trace/stack.h"

enum {
	FIRST_CAPACITY = 8
};

static uint32_t *bucket_of(struct stack *stack, const struct function *function)
{
	return &stack->buckets[function->index % STACK_BUCKETS];
}

static void note_recursion(struct stack *stack, struct frame *frame)
{
	uint32_t *bucket = bucket_of(stack, frame->call.function);

	for (uint32_t at = *bucket; at; at = stack->frames[at - 1].next_in_bucket) {
		if (stack->frames[at - 1].call.function == frame->call.function) {
			frame->call.recursive = true;
			return;
		}
	}
	frame->next_in_bucket = *bucket;
	*bucket = stack->len;
}

struct frame *stack_push(struct stack *stack, struct calls *calls, struct task *task,
			 const struct function *function, uint64_t ts_ns, bool was_open)
{
	if (stack->len == stack->capacity) {
		if (stack->len == STACK_MAX_DEPTH) {
			calls->too_deep++;
			return NULL;
		}
		stack->capacity = MAX(stack->capacity * 2, FIRST_CAPACITY);
		stack->frames = g_renew(struct frame, stack->frames, stack->capacity);
	}
	/* Between a shown frame and the root of its focus, every frame is shown. */
	const struct frame *outer = stack_top(stack);
	const struct call *parent = outer && outer->is_in_focus ? &outer->call : NULL;
	struct frame *frame = &stack->frames[stack->len++];

	*frame = (struct frame){
		.call = { .function = function,
			  .start_ns = ts_ns,
			  .overhead_ns = task->overhead_ns,
			  .depth = parent ? parent->depth + 1 : 0,
			  .was_open = was_open },
		.tid = task->tid,
		.is_in_focus = parent || function->focus || !calls->needs_focus,
	};
	frame->is_shown = frame->is_in_focus && frame->call.depth < calls->max_depth;
	if (!frame->is_shown)
		return frame;
	frame->call.id = ++calls->last_id;
	if (!was_open) {
		calls->count++;
		note_recursion(stack, frame);
	}
	calls->sink->enter(calls->sink, task, &frame->call, parent);
	return frame;
}

void stack_pop(struct stack *stack, struct calls *calls, struct task *task, uint64_t ts_ns,
	       enum how how)
{
	struct frame *frame = &stack->frames[--stack->len];
	struct call *call = &frame->call;

	if (!frame->is_shown)
		return;
	/* A coroutine may end on a thread whose clock reading was drained earlier. */
	ts_ns = MAX(ts_ns, call->start_ns);
	call->overhead_ns = calls->wants_raw_times || frame->tid != task->tid
				    ? 0
				    : task->overhead_ns - call->overhead_ns;
	if (!call->was_open && !call->recursive)
		*bucket_of(stack, call->function) = frame->next_in_bucket;
	if (call->depth)
		stack_top(stack)->call.child_ns += call_duration(call, ts_ns);
	calls->sink->leave(calls->sink, task, call, ts_ns, how);
}

void stack_free(struct stack *stack)
{
	if (!stack)
		return;
	g_free(stack->frames);
	g_free(stack);
}
