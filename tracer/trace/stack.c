#include "tracer/trace/stack.h"

enum {
	FIRST_CAPACITY = 8
};

struct family {
	uint32_t number;
	bool is_follower;
	bool is_open; /* another root is then the runtime's, on its thread's own stack */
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

static struct family *family_at(struct calls *calls, uint32_t slot)
{
	calls->families = calls->families ?: g_array_new(false, true, sizeof(struct family));
	g_array_set_size(calls->families, MAX(calls->families->len, slot + 1));
	return &g_array_index(calls->families, struct family, slot);
}

void stack_pass_spawn(struct calls *calls, uint32_t parent, uint32_t child)
{
	if (calls->families) {
		uint32_t number = family_at(calls, parent)->number;

		*family_at(calls, child) = (struct family){ number, number, false };
	}
	if (calls->sink->spawn)
		calls->sink->spawn(calls->sink, parent, child);
}

bool stack_join_family(struct stack *stack, struct calls *calls, struct task *task, bool is_focus)
{
	struct family *family = family_at(calls, task->goroutine.slot);

	task->goroutine.family = task->goroutine.is_follower = 0;
	if (family->is_open || !(family->is_follower || is_focus))
		return is_focus;
	if (!family->is_follower)
		family->number = calls->last_family++ % INT32_MAX + 1;
	family->is_open = true;
	stack->slot = task->goroutine.slot;
	task->goroutine.family = family->number;
	task->goroutine.is_follower = family->is_follower;
	return true;
}

void stack_leave_family(struct stack *stack, struct calls *calls)
{
	struct family *family = family_at(calls, stack->slot);

	family->number *= family->is_follower;
	family->is_open = false;
	stack->slot = 0;
}

void stack_clear_calls(struct calls *calls)
{
	g_clear_pointer(&calls->families, g_array_unref);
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
