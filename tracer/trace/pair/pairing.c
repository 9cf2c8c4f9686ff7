#include "tracer/trace/pair/pairing.h"

#include <string.h>

enum {
	MAX_CHAIN = 128,
	/* How far a load of the stack pointer may go and still be taken for the same stack. */
	SAME_STACK_UP = 8 << 20,
	SAME_STACK_DOWN = 64 << 10,
	/* A runtime that moves a stack does so a few calls under the function that needed room. */
	MOVER_DEPTH = 4,
	/* Where calls push nothing, a callee of a frameless function is put this far under it. */
	FRAMELESS_STEP = 2,
	FRAMELESS_REACH = 8,
	/* vfork makes its call with its return address in a register. */
	SYSCALL_SLACK = 16,
	/* More than the frames between a method and the code that announces it. */
	METHOD_REACH = 64 << 10,
};

void pairing_init(struct pairing *pairing, struct calls *calls, struct task *task,
		  struct suspended *suspended)
{
	*pairing = (struct pairing){ .calls = calls, .task = task, .suspended = suspended };
	pairing->stack = g_new0(struct stack, 1);
}

uint64_t pairing_stamp(struct pairing *pairing, uint64_t ts_ns)
{
	pairing->now_ns = MAX(pairing->now_ns, ts_ns);
	return pairing->now_ns;
}

uint64_t pairing_level(const struct pairing *pairing, uint64_t sp)
{
	return pairing_is_on_signal_stack(pairing, sp) ? sp - pairing->alternate_start : sp;
}

void pairing_set_signal_stack(struct pairing *pairing, uint64_t start, uint64_t size)
{
	pairing->alternate_start = start;
	pairing->alternate_size = size;
}

static void pop(struct pairing *pairing, struct stack *stack, enum how how)
{
	const struct call *call = &stack_top(stack)->call;

	/* The call was not unwound: its return had lost its probe. */
	if (call->function->is_partial && (how == HOW_UNWIND || how == HOW_TAIL))
		how = HOW_DETACH;
	stack_pop(stack, pairing->calls, pairing->task, pairing_stamp(pairing, call->start_ns),
		  how);
}

static void close_down_to(struct pairing *pairing, uint32_t len, enum how how)
{
	while (pairing->stack->len > len)
		pop(pairing, pairing->stack, how);
}

/* How many frames lie above `sp`. */
static uint32_t count_above(const struct stack *stack, uint64_t sp)
{
	uint32_t len = stack->len;

	while (len && stack->frames[len - 1].sp <= sp)
		len--;
	return len;
}

/* Closes the frames under `sp`, and returns the chain's last frame if one is at `sp`. */
static struct frame *unwind_to(struct pairing *pairing, uint64_t sp)
{
	struct frame *top;

	while ((top = stack_top(pairing->stack)) && top->sp < sp)
		pop(pairing, pairing->stack, HOW_UNWIND);
	return top && top->sp == sp ? top : NULL;
}

static void close_chain(struct pairing *pairing, uint64_t sp, enum how how)
{
	close_down_to(pairing, count_above(pairing->stack, sp), how);
}

void pairing_abandon(struct pairing *pairing, uint64_t sp)
{
	struct stack *stack = pairing->stack;

	sp = pairing_level(pairing, sp);
	for (uint32_t i = count_above(stack, sp); i < stack->len && stack->frames[i].sp == sp; i++)
		stack->frames[i].is_abandoned = true;
}

void pairing_close_abandoned(struct pairing *pairing)
{
	while (pairing->stack->len && stack_top(pairing->stack)->is_abandoned)
		pop(pairing, pairing->stack, HOW_DETACH);
}

static void discard(struct pairing *pairing, struct stack *stack, enum how how)
{
	while (stack->len)
		pop(pairing, stack, how);
	stack_free(stack);
}

void pairing_end(struct pairing *pairing, uint64_t ts_ns, enum how how, bool is_last)
{
	pairing_settle(pairing, HOW_RETURN);
	pairing_close_abandoned(pairing);
	pairing_stamp(pairing, ts_ns);
	discard(pairing, g_steal_pointer(&pairing->stack), how);
	for (struct stack *stack; is_last && (stack = suspended_any(pairing->suspended));) {
		suspended_remove(pairing->suspended, stack);
		discard(pairing, stack, how);
	}
}

static void push(struct pairing *pairing, const struct event *event, uint64_t sp, bool is_runtime,
		 bool was_open)
{
	pairing->calls->entering_sp = sp;
	pairing->calls->entering_return_address = event->value;
	struct frame *frame = stack_push(pairing->stack, pairing->calls, pairing->task,
					 event->function, pairing->now_ns, was_open);

	if (!frame)
		return;
	frame->sp = sp;
	frame->return_address = event->value;
	frame->is_runtime = is_runtime;
}

void pairing_open(struct pairing *pairing, const struct event *event, enum entry_kind kind)
{
	const struct frame *top = stack_top(pairing->stack);

	pairing_stamp(pairing, event->ts_ns);
	pairing->arrived_at = 0;
	if (kind != ENTRY_RUNTIME_FROM_RUNTIME && (!top || top->sp > event->sp))
		push(pairing, event, event->sp, kind != ENTRY_SELECTED, true);
}

void pairing_inherit(struct pairing *child, const struct pairing *parent, uint64_t ts_ns)
{
	pairing_stamp(child, MAX(ts_ns, parent->now_ns));
	child->alternate_start = parent->alternate_start;
	child->alternate_size = parent->alternate_size;
	for (uint32_t i = 0; i < parent->stack->len; i++) {
		const struct frame *frame = &parent->stack->frames[i];
		struct event event = { .function = frame->call.function,
				       .value = frame->return_address };

		if (!frame->is_abandoned)
			push(child, &event, frame->sp, frame->is_runtime, true);
	}
}

static void shift(struct stack *stack, uint64_t distance)
{
	for (uint32_t i = 0; i < stack->len; i++)
		stack->frames[i].sp += distance;
}

/* Another thread may have opened its calls, at times that this one has not reached. */
static void resume_time(struct pairing *pairing, const struct stack *stack)
{
	pairing_stamp(pairing, stack_top(stack)->call.start_ns);
}

static void resume(struct pairing *pairing, struct stack *stack)
{
	resume_time(pairing, stack);
	suspended_remove(pairing->suspended, stack);
	discard(pairing, pairing->stack, HOW_UNWIND);
	pairing->stack = stack;
}

/*
 * A thread that arrives on an unknown stack, and proves to be inside a function that it has just
 * left open on another, has had its frames moved. Returns that function's frame.
 */
static struct frame *reclaim_moved_stack(struct pairing *pairing, const struct function *function,
					 uint64_t return_address)
{
	uint64_t arrived_at = pairing->arrived_at;

	pairing->arrived_at = 0;
	for (int i = 0; i < PAIRING_RECENT && function; i++) {
		struct stack *stack =
			suspended_find_resumed(pairing->suspended, pairing->recent[i]);

		for (uint32_t depth = 1; stack && depth <= MIN(stack->len, MOVER_DEPTH); depth++) {
			struct frame *frame = &stack->frames[stack->len - depth];

			if (frame->call.function != function ||
			    (return_address && frame->return_address != return_address))
				continue;
			resume(pairing, stack);
			close_down_to(pairing, stack->len - depth + 1, HOW_UNWIND);
			shift(stack, arrived_at - stack->left_at);
			return frame;
		}
	}
	return NULL;
}

static uint64_t level_of_call(const struct pairing *pairing, const struct event *event)
{
	const struct frame *top = stack_top(pairing->stack);
	uint64_t sp = pairing_level(pairing, event->sp);

	return top && sp - top->sp < FRAMELESS_REACH && top->return_address == event->value
		       ? top->sp
		       : sp;
}

void pairing_enter_frameless(struct pairing *pairing, const struct event *event,
			     enum entry_kind kind)
{
	pairing_stamp(pairing, event->ts_ns);
	if (kind != ENTRY_RUNTIME_FROM_RUNTIME)
		push(pairing, event, stack_top(pairing->stack)->sp - FRAMELESS_STEP,
		     kind != ENTRY_SELECTED, false);
}

/* A state machine of tail calls must not nest without end. */
static void bound_chain(struct pairing *pairing, const struct function *function, uint64_t sp)
{
	uint32_t first = count_above(pairing->stack, sp);

	for (uint32_t i = first; i < pairing->stack->len; i++)
		if (pairing->stack->frames[i].call.function == function)
			close_down_to(pairing, i, HOW_TAIL);
	if (pairing->stack->len - first >= MAX_CHAIN)
		close_down_to(pairing, first + 1, HOW_TAIL);
}

void pairing_enter(struct pairing *pairing, const struct event *event, enum entry_kind kind,
		   const struct function *caller)
{
	uint64_t sp = level_of_call(pairing, event);

	pairing_stamp(pairing, event->ts_ns);
	if (pairing->arrived_at) {
		const struct frame *moved = reclaim_moved_stack(pairing, caller, 0);

		if (moved && moved->sp <= sp)
			shift(pairing->stack, sp - moved->sp + sizeof(sp));
	}
	struct frame *jumper = unwind_to(pairing, sp);

	if (jumper && (jumper->is_unwound_to || jumper->return_address != event->value)) {
		close_chain(pairing, sp, jumper->is_unwound_to ? HOW_UNWIND : HOW_TAIL);
		jumper = NULL;
	}
	if (jumper && jumper->expects_retry && jumper->call.function == event->function) {
		jumper->expects_retry = false;
		return;
	}
	if (kind != ENTRY_SELECTED &&
	    (jumper ? jumper->is_runtime : kind == ENTRY_RUNTIME_FROM_RUNTIME))
		return;
	if (jumper)
		bound_chain(pairing, event->function, sp);
	push(pairing, event, sp, kind != ENTRY_SELECTED, false);
}

static bool has_frame_at(const struct stack *stack, uint64_t sp)
{
	uint32_t above = count_above(stack, sp);

	return above < stack->len && stack->frames[above].sp == sp;
}

void pairing_return(struct pairing *pairing, const struct event *event)
{
	uint64_t sp = level_of_call(pairing, event);

	pairing_stamp(pairing, event->ts_ns);
	if (pairing->arrived_at)
		reclaim_moved_stack(pairing, event->function, event->value);
	struct frame *top = stack_top(pairing->stack);

	if (!top)
		return;
	/* The right function returns to the right place from another address: its stack moved. */
	if (top->sp != sp && top->return_address == event->value &&
	    top->call.function == event->function && !has_frame_at(pairing->stack, sp) &&
	    pairing->stack->len < STACK_MAX_DEPTH)
		shift(pairing->stack, sp - top->sp);
	top = unwind_to(pairing, sp);
	if (top)
		close_chain(pairing, sp,
			    top->is_unwound_to && top->return_address != event->value ? HOW_UNWIND
										      : HOW_RETURN);
}

void pairing_lose_tail(struct pairing *pairing, const struct event *event)
{
	uint64_t sp = pairing_level(pairing, event->sp);
	const struct frame *top = stack_top(pairing->stack);

	pairing_stamp(pairing, event->ts_ns);
	if (top && top->sp == sp)
		close_chain(pairing, sp, top->is_unwound_to ? HOW_UNWIND : HOW_TAIL);
}

static void leave_stack(struct pairing *pairing, uint64_t sp)
{
	struct stack *stack = pairing->stack, *stale;

	if (!stack->len)
		return;
	stack->left_at = sp;
	while ((stale = suspended_find_stale(pairing->suspended, stack))) {
		suspended_remove(pairing->suspended, stale);
		discard(pairing, stale, HOW_UNWIND);
	}
	suspended_add(pairing->suspended, stack);
	pairing->stack = g_new0(struct stack, 1);
	memmove(pairing->recent + 1, pairing->recent, sizeof(pairing->recent) - sizeof(sp));
	pairing->recent[0] = sp;
}

static void change_stack(struct pairing *pairing, const struct event *event, struct stack *known)
{
	/* Taken out first, since suspending the present stack may discard others. */
	if (known)
		suspended_remove(pairing->suspended, known);
	leave_stack(pairing, event->sp);
	pairing->arrived_at = known ? 0 : event->value;
	if (known) {
		stack_free(pairing->stack);
		resume_time(pairing, known);
		pairing->stack = known;
	}
}

void pairing_park(struct pairing *pairing, uint64_t key, uint64_t sp)
{
	struct stack *stack = pairing->stack, *old = suspended_find_parked(pairing->suspended, key);

	if (old) {
		suspended_remove(pairing->suspended, old);
		discard(pairing, old, HOW_UNWIND);
	}
	if (!key || !stack->len) {
		close_down_to(pairing, 0, HOW_EXIT);
		return;
	}
	stack->key = key;
	stack->left_at = sp;
	suspended_add(pairing->suspended, stack);
	pairing->stack = g_new0(struct stack, 1);
}

void pairing_unpark(struct pairing *pairing, uint64_t key, const struct event *event)
{
	struct stack *stack = suspended_find_parked(pairing->suspended, key);

	close_down_to(pairing, 0, HOW_UNWIND);
	if (!stack)
		return;
	resume(pairing, stack);
	pairing->arrived_at = 0;
	pairing->has_switched = true;
	if (!event->value) {
		unwind_to(pairing, event->sp);
		return;
	}
	shift(stack, event->sp - stack->left_at);
	while (stack->len && stack_top(stack)->return_address == event->value)
		pop(pairing, stack, HOW_RETURN);
}

static bool take_switched(struct pairing *pairing)
{
	bool has_switched = pairing->has_switched;

	pairing->has_switched = false;
	return has_switched;
}

void pairing_switch(struct pairing *pairing, const struct event *event)
{
	pairing_stamp(pairing, event->ts_ns);
	if (take_switched(pairing))
		return;
	change_stack(pairing, event, suspended_find_resumed(pairing->suspended, event->value));
}

static bool is_near(const struct stack *stack, uint64_t from, uint64_t to)
{
	uint64_t highest = stack->len ? MAX(stack->frames->sp, from) : from;

	return to < from ? from - to <= SAME_STACK_DOWN : to <= highest + SAME_STACK_UP;
}

void pairing_land(struct pairing *pairing, const struct event *event)
{
	uint64_t from = pairing_level(pairing, event->sp),
		 to = pairing_level(pairing, event->value);
	const struct stack *stack = pairing->stack;

	pairing_stamp(pairing, event->ts_ns);
	if (take_switched(pairing))
		return;
	if (!pairing_is_on_signal_stack(pairing, event->sp) &&
	    !(stack->len && from <= to && to <= stack->frames->sp)) {
		struct stack *known = suspended_find_holding(pairing->suspended, to);

		/* A coroutine's stack may lie inside a frame of the stack that started it. */
		if (known && known->left_at < from && from <= known->frames->sp)
			known = suspended_find_resumed(pairing->suspended, to);
		if (known || !is_near(stack, from, to) || (event->cannot_unwind && to > from))
			change_stack(pairing, event, known);
	}
	/* A longjmp out of a handler. That memory may next be a part of the ordinary stack. */
	if (pairing_is_on_signal_stack(pairing, event->sp) &&
	    !pairing_is_on_signal_stack(pairing, event->value))
		pairing_set_signal_stack(pairing, 0, 0);
	struct frame *frame = unwind_to(pairing, to);

	/* An unwinder lands on the slot of a return address; an epilogue does too, and returns. */
	if (frame)
		frame->is_unwound_to = true;
}

void pairing_end_unwound(struct pairing *pairing, uint64_t sp, const struct function *unwinder)
{
	const struct frame *top = unwind_to(pairing, pairing_level(pairing, sp));

	if (top && top->call.function != unwinder)
		close_chain(pairing, pairing_level(pairing, sp), HOW_UNWIND);
}

void pairing_expect_retry(struct pairing *pairing, uint64_t sp)
{
	struct frame *top = stack_top(pairing->stack);

	if (top && top->sp == pairing_level(pairing, sp))
		top->expects_retry = true;
}

void pairing_instant(struct pairing *pairing, const struct function *function, uint64_t sp,
		     const char *detail)
{
	unwind_to(pairing, pairing_level(pairing, sp));
	uint32_t len = pairing->stack->len;

	pairing->task->detail = detail;
	push(pairing, &(struct event){ .function = function }, 0, false, false);
	pairing->task->detail = NULL;
	close_down_to(pairing, len, HOW_RETURN);
}

/*
 * A method is given an odd stack pointer just under the native call that runs it, so that it
 * matches no real frame.
 */
void pairing_enter_method(struct pairing *pairing, const struct function *function, uint64_t sp)
{
	/* The stack now has a call of its own, so it is not an old one that has moved. */
	pairing->arrived_at = 0;
	sp = pairing_level(pairing, sp);
	unwind_to(pairing, sp);
	const struct frame *top = stack_top(pairing->stack);

	push(pairing, &(struct event){ .function = function },
	     (top ? top->sp - 1 : sp + METHOD_REACH) | 1, false, false);
}

void pairing_leave_method(struct pairing *pairing, const struct function *function, uint64_t sp)
{
	unwind_to(pairing, pairing_level(pairing, sp));
	const struct frame *frames = pairing->stack->frames;
	uint32_t len = pairing->stack->len;

	while (len && frames[len - 1].sp % 2 && frames[len - 1].call.function != function)
		len--;
	if (!len || frames[len - 1].call.function != function)
		return;
	close_down_to(pairing, len, HOW_UNWIND);
	pairing->is_leaving = true;
	pairing->left_ns = pairing->now_ns;
	pairing->left_overhead_ns = pairing->task->overhead_ns;
}

/* Like a method, it has an odd stack pointer. It keeps the true one in place of a return address.
 */
void pairing_enter_syscall(struct pairing *pairing, const struct function *function, uint64_t sp,
			   const char *detail, bool was_open)
{
	sp = pairing_level(pairing, sp);
	unwind_to(pairing, sp - MIN(sp, SYSCALL_SLACK));
	const struct frame *top = stack_top(pairing->stack);

	/* It is being made again, or its end had no probe. */
	if (top && top->call.function->is_syscall && top->return_address <= sp)
		pop(pairing, pairing->stack, HOW_TAIL);
	top = stack_top(pairing->stack);
	pairing->task->detail = detail;
	push(pairing, &(struct event){ function, .value = sp },
	     (MIN(sp, top ? top->sp : sp) - 2) | 1, false, was_open);
	pairing->task->detail = NULL;
}

void pairing_leave_syscall(struct pairing *pairing, uint64_t sp, const char *detail)
{
	const struct frame *frames = pairing->stack->frames;
	uint32_t len = pairing->stack->len;

	sp = pairing_level(pairing, sp);
	while (len && frames[len - 1].sp < sp &&
	       !(frames[len - 1].call.function->is_syscall && frames[len - 1].return_address == sp))
		len--;
	if (!len || frames[len - 1].sp >= sp)
		return;
	close_down_to(pairing, len, HOW_UNWIND);
	pairing->task->detail = detail;
	pop(pairing, pairing->stack, HOW_RETURN);
	pairing->task->detail = NULL;
}

void pairing_settle(struct pairing *pairing, enum how how)
{
	uint64_t overhead_ns = pairing->task->overhead_ns;

	if (!pairing->is_leaving)
		return;
	pairing->is_leaving = false;
	pairing->task->overhead_ns = pairing->left_overhead_ns;
	stack_pop(pairing->stack, pairing->calls, pairing->task, pairing->left_ns, how);
	pairing->task->overhead_ns = overhead_ns;
}
