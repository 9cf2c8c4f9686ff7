#include "tracer/trace/stack.h"

enum {
	FIRST_CAPACITY = 8
};

bool stack_grow(struct stack *stack, struct calls *calls)
{
	if (stack->len == STACK_MAX_DEPTH) {
		calls->too_deep++;
		return false;
	}
	stack->capacity = MAX(stack->capacity * 2, FIRST_CAPACITY);
	stack->frames = g_renew(struct frame, stack->frames, stack->capacity);
	stack->top = stack->len ? &stack->frames[stack->len - 1] : NULL;
	return true;
}

void stack_free(struct stack *stack)
{
	if (!stack)
		return;
	g_free(stack->frames);
	g_free(stack);
}

void stack_fill_stats(const struct calls *calls, struct stats *stats)
{
	stats->calls = stack_count(calls);
	stats->lost += calls->too_deep;
	stats->root_ns = calls->root_ns;
	stats->overhead_ns = calls->overhead_ns;
}

void stack_pass_count(struct calls *calls, struct task *task, const struct function *caller,
		      const struct function *callee, uint64_t count)
{
	calls->counted += count;
	if (calls->sink->count)
		calls->sink->count(calls->sink, task, caller, callee, count);
}

static uint64_t own_part(uint64_t now_ns, uint64_t before_ns, uint64_t child_ns, uint64_t most_ns)
{
	int64_t own_ns = (int64_t)(now_ns - before_ns - child_ns);

	return MIN((uint64_t)MAX(own_ns, 0), most_ns);
}

void stack_split_duration(struct frame *frame, const struct task *task, uint64_t duration_ns)
{
	struct call *call = &frame->call;
	uint64_t self_ns = duration_ns - call->child_ns;
	struct waits own = { .blocked_ns = self_ns };

	/* A coroutine that has come from another thread was suspended meanwhile. */
	if (frame->tid == task->tid) {
		own.blocked_ns = own_part(task->waited.blocked_ns, call->waits.blocked_ns,
					  call->child_waits.blocked_ns, self_ns);
		own.runnable_ns = own_part(task->waited.runnable_ns, call->waits.runnable_ns,
					   call->child_waits.runnable_ns, self_ns - own.blocked_ns);
	}
	call->waits = call->child_waits;
	waits_add(&call->waits, own);
	if (call->depth && frame[-1].call.has_waits)
		waits_add(&frame[-1].call.child_waits, call->waits);
}
