/*
 * Turns one thread's events into calls, by stack pointer. A function has the same stack pointer at
 * its entry and at its return, and so has each function in a chain of tail calls. Any sequence of
 * events is safe, and every call that opens is closed once.
 */
#pragma once

#include "tracer/trace/parked.h"

#define PAIRING_RECENT 4

struct event {
	const struct function *function; /* whose site it is; may be NULL but for an entry */
	uint64_t ts_ns;
	uint64_t sp;
	uint64_t value; /* the return address, or the new stack pointer */
};

/* A runtime function is shown only where the program calls it. */
enum entry_kind {
	ENTRY_SELECTED,
	ENTRY_RUNTIME_FROM_PROGRAM, /* going by the return address */
	ENTRY_RUNTIME_FROM_RUNTIME,
};

struct pairing {
	struct calls *calls;
	struct task *task;
	struct parked *parked;
	struct stack *stack;
	uint64_t now_ns; /* never falls */
	uint64_t alternate_start; /* the signal stack */
	uint64_t alternate_size;
	uint64_t arrived_at; /* nonzero from a switch to an unknown stack until the next event */
	uint64_t recent[PAIRING_RECENT]; /* where this thread last left stacks */
};

void pairing_init(struct pairing *pairing, struct calls *calls, struct task *task,
		  struct parked *parked);
/* Closes the thread's calls, and with `is_last`, those on the process's parked stacks. */
void pairing_end(struct pairing *pairing, uint64_t ts_ns, enum how how, bool is_last);
/* A time for something outside the rings, in order with the thread's calls. */
uint64_t pairing_stamp(struct pairing *pairing, uint64_t ts_ns);

/* For frames that predate the trace, outermost first. */
void pairing_open(struct pairing *pairing, const struct event *event, enum entry_kind kind);
void pairing_inherit(struct pairing *child, const struct pairing *parent, uint64_t ts_ns);

/* `caller` holds the return address. It is needed only while `arrived_at` is set. */
void pairing_enter(struct pairing *pairing, const struct event *event, enum entry_kind kind,
		   const struct function *caller);
void pairing_return(struct pairing *pairing, const struct event *event);
/* A tail call to code whose return will not be seen. */
void pairing_lose_tail(struct pairing *pairing, const struct event *event);
void pairing_land(struct pairing *pairing, const struct event *event);
void pairing_switch(struct pairing *pairing, const struct event *event);
/* The entry that has just been seen will be seen again, after a signal handler. */
void pairing_expect_retry(struct pairing *pairing, uint64_t sp);

/*
 * These two do nearly every entry of a selected function and nearly every return, inline. They are
 * false if the event needs the full treatment. The event has been stamped.
 */
G_ALWAYS_INLINE static inline bool pairing_try_enter(struct pairing *pairing,
						     const struct function *function, uint64_t sp,
						     uint64_t return_address)
{
	struct stack *stack = pairing->stack;

	if (G_UNLIKELY(pairing->arrived_at ||
		       sp - pairing->alternate_start < pairing->alternate_size ||
		       (stack->top && stack->top->sp <= sp)))
		return false;
	struct frame *frame =
		stack_push(stack, pairing->calls, pairing->task, function, pairing->now_ns, false);

	if (frame) {
		frame->sp = sp;
		frame->return_address = return_address;
	}
	return true;
}

G_ALWAYS_INLINE static inline bool pairing_try_return(struct pairing *pairing, uint64_t sp)
{
	struct stack *stack = pairing->stack;

	if (G_UNLIKELY(pairing->arrived_at || !stack->top || stack->top->sp != sp ||
		       stack->top->is_doomed))
		return false;
	do
		stack_pop(stack, pairing->calls, pairing->task, pairing->now_ns, HOW_RETURN);
	while (stack->top && stack->top->sp == sp);
	return true;
}
