/* What the parts of the reader share. */
#pragma once

#include "tracer/trace/file/numbers.h"
#include "tracer/trace/file/replay_options.h"
#include "tracer/trace/heap_sites.h"

enum {
	MAX_NUMBER = 1 << 20, /* of tasks, or of stacks, at one time */
	MAX_OPEN_CALLS = 1 << 23,
};

struct known {
	struct function function;
	bool is_chosen;
	GVariant *fact; /* holds its strings */
};

struct replayed_thread {
	struct task task;
	uint64_t ts_ns;
	bool is_live;
	bool is_unwanted;
};

/* A call that began before the window. */
struct early_call {
	const struct known *known;
	uint64_t start_ns;
};

/* Holds only the chosen calls. */
struct replayed_stack {
	struct stack stack;
	uint32_t unchosen; /* open calls above the top frame */
	uint32_t late; /* open calls, once the window has ended for it */
	GArray *early; /* struct early_call, until the window starts for it; or NULL */
	struct goroutine goroutine; /* whose those are */
	struct replayed_thread *thread; /* the last that ran on it */
};

struct replay {
	struct span columns[COLUMN_COUNT];
	struct replayed_thread *thread;
	struct replayed_stack *track;
	uint64_t overhead_step;
	uint32_t open_calls;
	struct calls calls;
	const struct replay_options *options;
	struct recording *recording; /* if it has its index, it does not change */
	GPtrArray *threads;
	GPtrArray *tracks;
	struct heap_event heap; /* the latest */
	uint64_t from_ns; /* these two hold once the window is known */
	uint64_t to_ns;
	uint64_t latest_ns;
	bool has_window;
	bool knows_window;
	bool lacks_time_of_day;
	bool wants_checkpoint;
	bool has_ended; /* its stats have been read */
	bool expects_index; /* its stats say so */
	bool has_passed_index;
	bool has_waits;
	bool has_wanted_thread;
	bool is_refused; /* it is a sampled profile, which the options rule out */
};

/* A number is either in use or the next one. */
static inline void *replay_find_or_add(GPtrArray *table, struct span *events, size_t size)
{
	uint64_t number;

	if (!get(events, &number) || number > table->len || number >= MAX_NUMBER)
		return NULL;
	if (number == table->len)
		g_ptr_array_add(table, g_malloc0(size));
	return table->pdata[number];
}

static inline void replay_push(struct replay *replay, struct replayed_stack *track,
			       const struct known *known, uint64_t ts_ns, bool was_open)
{
	struct frame *frame =
		known->is_chosen && !track->thread->is_unwanted
			? stack_push(&track->stack, &replay->calls, &track->thread->task,
				     &known->function, ts_ns, was_open)
			: NULL;

	if (frame)
		frame->sp = track->unchosen;
	if (G_UNLIKELY(known->function.is_inlined) && frame && frame->is_shown)
		replay->calls.open_count += !was_open;
	track->unchosen = frame ? 0 : track->unchosen + 1;
}

/* False if no call is open. */
static inline bool replay_pop(struct replay *replay, struct replayed_stack *track,
			      struct replayed_thread *thread, uint64_t ts_ns, enum how how)
{
	if (track->unchosen || !track->stack.len)
		return track->unchosen && track->unchosen--;
	track->unchosen = stack_top(&track->stack)->sp;
	stack_pop(&track->stack, &replay->calls, &thread->task, ts_ns, how);
	return true;
}
