/*
 * Turns one thread's events into calls, by stack pointer. A function has the same stack pointer at
 * its entry and at its return, and so has each function in a chain of tail calls. Any sequence of
 * events is safe, and every call that opens is closed once.
 */
#pragma once

#include "tracer/trace/pair/suspended.h"

#define PAIRING_RECENT 4

struct event {
	const struct function *function; /* whose site it is; may be NULL but for an entry */
	uint64_t ts_ns;
	uint64_t sp;
	uint64_t value; /* the return address, or the new stack pointer */
	bool cannot_unwind; /* a landing: if it is above every open call, it is on another stack */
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
	struct suspended *suspended;
	struct stack *stack;
	uint64_t now_ns; /* never decreases */
	uint64_t alternate_start; /* the signal stack */
	uint64_t alternate_size;
	uint64_t arrived_at; /* nonzero from a switch to an unknown stack until the next event */
	bool has_switched; /* the next change of stack has been dealt with */
	bool is_leaving; /* the top frame has ended, in a way that the next event will show */
	uint64_t left_ns;
	uint64_t left_overhead_ns;
	uint64_t recent[PAIRING_RECENT]; /* where this thread last left stacks */
};

void pairing_init(struct pairing *pairing, struct calls *calls, struct task *task,
		  struct suspended *suspended);
/* Closes the thread's calls, and with `is_last`, those on the process's suspended stacks. */
void pairing_end(struct pairing *pairing, uint64_t ts_ns, enum how how, bool is_last);
/* A time for something outside the rings, in order with the thread's calls. */
uint64_t pairing_stamp(struct pairing *pairing, uint64_t ts_ns);

/* It holds only while a handler runs there. A size of 0 ends that. */
void pairing_set_signal_stack(struct pairing *pairing, uint64_t start, uint64_t size);
/* What frames keep as their `sp`: the signal stack is made to lie under every other. */
uint64_t pairing_level(const struct pairing *pairing, uint64_t sp);

/* For frames that predate the trace, outermost first. */
void pairing_open(struct pairing *pairing, const struct event *event, enum entry_kind kind);
void pairing_inherit(struct pairing *child, const struct pairing *parent, uint64_t ts_ns);

/* `caller` holds the return address. It is needed only while `arrived_at` is set. */
void pairing_enter(struct pairing *pairing, const struct event *event, enum entry_kind kind,
		   const struct function *caller);
/* A call from the top frame's function, which has not moved the stack pointer since its entry. */
void pairing_enter_frameless(struct pairing *pairing, const struct event *event,
			     enum entry_kind kind);
void pairing_return(struct pairing *pairing, const struct event *event);
/* A tail call to code whose return will not be seen. */
void pairing_lose_tail(struct pairing *pairing, const struct event *event);
void pairing_land(struct pairing *pairing, const struct event *event);
/* An exception has reached `sp`, where the unwinder now returns or is called again. */
void pairing_end_unwound(struct pairing *pairing, uint64_t sp, const struct function *unwinder);
void pairing_switch(struct pairing *pairing, const struct event *event);
/*
 * These two are for a runtime that says whose stack it is leaving or going to, just before it does.
 * `sp` is where the stack is to be resumed. A key of 0 gives the stack up.
 */
void pairing_park(struct pairing *pairing, uint64_t key, uint64_t sp);
/*
 * The event has the new stack pointer, and the address to which the calls that parked it return.
 * If that is 0, the stack has not moved, and is unwound to there.
 */
void pairing_unpark(struct pairing *pairing, uint64_t key, const struct event *event);
/* The entry that has just been seen will be seen again, after a signal handler. */
void pairing_expect_retry(struct pairing *pairing, uint64_t sp);
/* The return of the calls at `sp` will not be seen. Calls under them may still be running. */
void pairing_abandon(struct pairing *pairing, uint64_t sp);
/* Closes those that nothing runs under any more. Call it before each later event. */
void pairing_close_abandoned(struct pairing *pairing);

/* A call that takes no time. These three use the time that has been stamped. */
void pairing_instant(struct pairing *pairing, const struct function *function, uint64_t sp,
		     const char *detail);
/* A managed method has no stack pointer of its own, so it is paired by name. */
void pairing_enter_method(struct pairing *pairing, const struct function *function, uint64_t sp);
void pairing_leave_method(struct pairing *pairing, const struct function *function, uint64_t sp);
/* These two use the stamped time too. A result with no call to end is ignored. */
void pairing_enter_syscall(struct pairing *pairing, const struct function *function, uint64_t sp,
			   const char *detail, bool was_open);
void pairing_leave_syscall(struct pairing *pairing, uint64_t sp, const char *detail);
/* Closes the method that has just left, if one has. Call it before each later event. */
void pairing_settle(struct pairing *pairing, enum how how);

static inline bool pairing_is_on_signal_stack(const struct pairing *pairing, uint64_t sp)
{
	return sp - pairing->alternate_start < pairing->alternate_size;
}

/* Whether a burst can take the next records. */
static inline bool pairing_can_burst(const struct pairing *pairing)
{
	const struct frame *top = stack_top(pairing->stack);

	return !pairing->arrived_at && !pairing->is_leaving && !(top && top->is_abandoned);
}

/*
 * A time from before the machine started comes out negative. A coarse counter can give two probes
 * one time, and then a timeline's reader could not tell how their calls nest.
 */
static inline uint64_t pairing_next_time(uint64_t now_ns, uint64_t probe_ns)
{
	return MAX((int64_t)now_ns + 1, (int64_t)probe_ns);
}
