#include "tracer/events/drain.h"

#include "tracer/events/records.h"
#include "tracer/target/ticks.h"

enum {
	/* Waking a thread is costly, so only a large ring is given back half at a time. */
	LEAST_RELEASE = 256 << 10,
	HEAVY_FRACTION = 2,
	MOST_STUB_BYTES = 256, /* of stack; a signal's frame takes more */
	NAME_AGE_FRACTION = 8,
	NAME_LONGEST_NS = 200000000,
};

/* A thread whose next record must be taken in order with those of others. */
struct waiter {
	struct thread *thread;
	uint64_t end;
	uint64_t ticks;
};

/*
 * A thread that names itself is seen to, but not one that is named through /proc. That mostly
 * happens while it is young, so its name is read less often as it ages.
 */
static void refresh_name(struct thread *thread)
{
	struct stream *stream = &thread->stream;
	uint64_t now_ns = clock_now(&thread->run->clock);

	if (now_ns < stream->name_due_ns)
		return;
	thread_read_name(thread);
	stream->name_due_ns =
		now_ns + MIN((now_ns - stream->born_ns) / NAME_AGE_FRACTION, NAME_LONGEST_NS);
}

/* Where the records that the thread has written so far end. */
static uint64_t find_end(struct thread *thread)
{
	struct ring *ring = thread->stream.ring;
	bool is_corrupt = false;
	uint64_t backlog = ring_backlog(ring, &is_corrupt);

	if (ring->header->seen_key)
		directory_update(pool_directory(thread->space->injected->pool), ring, 0);
	if (is_corrupt) {
		thread->run->stats.lost++;
		omissions_add(thread->run->catalog->omissions, "%s wrote over its record of calls",
			      thread->process->program);
	}
	uint64_t end = ring->tail + backlog;

	if (thread->process->is_muted)
		ring_skip(ring, end);
	else if (backlog)
		refresh_name(thread);
	return end;
}

/* As records_take(), and gives the room back to the thread. */
static uint64_t take(struct thread *thread, uint64_t end, uint64_t last_ticks)
{
	struct ring *ring = thread->stream.ring;
	uint64_t next_ticks = 0;

	do {
		uint64_t part = MIN(end - ring->tail, MAX(ring->size / 2, LEAST_RELEASE));

		if (part)
			next_ticks = records_take(thread, ring->tail + part, end, last_ticks);
		ring_release(ring);
	} while (ring->tail != end && !next_ticks);
	return next_ticks;
}

static int earliest_first(const void *left, const void *right, void *context G_GNUC_UNUSED)
{
	const struct waiter *a = left, *b = right;

	return (a->ticks > b->ticks) - (a->ticks < b->ticks);
}

/*
 * Whatever led to such a record before `horizon` was in its ring by then. A later one is
 * left for next time, since its cause may be in a ring that has already been looked at.
 */
static void take_in_order(const struct address_space *space)
{
	const struct run *run = space->run;
	uint64_t horizon =
		run->prices.clock == CLOCK_BY_KERNEL ? clock_ticks(&run->clock) : ticks_now();
	struct waiter *waiters = g_new(struct waiter, space->threads->len);
	GQueue queue = G_QUEUE_INIT;

	for (guint i = 0; i < space->threads->len; i++) {
		struct thread *thread = space->threads->pdata[i];

		if (!thread->stream.ring)
			continue;
		waiters[i] = (struct waiter){ thread, .end = find_end(thread) };
		waiters[i].ticks = take(thread, waiters[i].end, 0);
		if (waiters[i].ticks && waiters[i].ticks <= horizon)
			g_queue_insert_sorted(&queue, &waiters[i], earliest_first, NULL);
	}
	for (struct waiter *first; (first = g_queue_pop_head(&queue));) {
		const struct waiter *second = g_queue_peek_head(&queue);

		first->ticks = take(first->thread, first->end, second ? second->ticks : horizon);
		if (first->ticks && first->ticks <= horizon)
			g_queue_insert_sorted(&queue, first, earliest_first, NULL);
	}
	g_free(waiters);
}

bool drain_thread(struct thread *thread)
{
	struct ring *ring = thread->stream.ring;

	if (!ring)
		return false;
	uint64_t end = find_end(thread), backlog = end - ring->tail;

	if (take(thread, end, thread->space->threads->len > 1 ? 0 : UINT64_MAX)) {
		take_in_order(thread->space);
		/* Only a record whose time is false can still be in the way. */
		if (end - ring->tail <= backlog)
			take(thread, end, UINT64_MAX);
	}
	return backlog >= ring->size / HEAVY_FRACTION;
}

void drain_record(struct thread *thread, struct record record, const struct regs *regs)
{
	record.site = records_drop_flags(thread, record.site);
	if (records_need_order(thread->run, record))
		take_in_order(thread->space);
	records_take_fired(thread, record, regs);
}

void drain_set_values_aside(struct thread *thread, uint64_t stub_sp)
{
	drain_thread(thread);
	/* The handler's probes may change the words that the recipe needs. */
	if (thread->stream.ring)
		thread->stream.ring->header->words[WORD_RECIPE] = 0;
	if (thread->stream.values.sp - stub_sp <= MOST_STUB_BYTES)
		thread->stream.interrupted_values = thread->stream.values;
}
