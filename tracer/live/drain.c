#include "tracer/live/drain.h"

#include "tracer/probe/position.h"
#include "tracer/target/ticks.h"

enum {
	/* A waiting thread gets room back this often, so that it runs while the rest is read. */
	RELEASES_PER_RING = 4,
	HEAVY_FRACTION = 8,
};

enum entry_kind drain_entry_kind(const struct layout *layout, const struct routine *routine,
				 uint64_t return_address)
{
	if (routine->verdict.choice != CHOICE_IF_IMPORTED)
		return ENTRY_SELECTED;
	const struct load *caller = layout_find(layout, return_address);

	return caller && caller->module->role != ROLE_PROGRAM ? ENTRY_RUNTIME_FROM_RUNTIME
							      : ENTRY_RUNTIME_FROM_PROGRAM;
}

static void enter(struct thread *thread, struct routine *routine, struct event *event)
{
	const struct layout *layout = thread->domain->space->layout;
	const struct routine *caller = thread->pairing.arrived_at
					       ? layout_find_routine(layout, event->value - 1, NULL)
					       : NULL;

	if (!event->function)
		event->function = catalog_function(layout->catalog, routine);
	pairing_enter(&thread->pairing, event, drain_entry_kind(layout, routine, event->value),
		      caller ? caller->function : NULL);
}

static inline void dispatch(struct thread *thread, const struct record *record, uint64_t now_ticks)
{
	struct session *session = thread->session;
	const GPtrArray *routines = session->catalog->routines;
	enum site_kind kind = record->site % (1 << SITE_KIND_BITS);

	if (record->site >> SITE_KIND_BITS >= routines->len || kind > SITE_SWITCH) {
		session->stats.lost++;
		return;
	}
	struct routine *routine = routines->pdata[record->site >> SITE_KIND_BITS];
	struct event event = {
		.function = routine->function,
		.ts_ns = clock_convert(&session->clock,
				       CLAMP(record->ticks, session->clock.first.ticks, now_ticks)),
		.sp = record->sp,
		.value = record->value,
	};

	if (kind == SITE_ENTRY)
		enter(thread, routine, &event);
	else if (kind == SITE_RETURN)
		pairing_return(&thread->pairing, &event);
	else if (kind == SITE_LAND)
		pairing_land(&thread->pairing, &event);
	else if (kind == SITE_SWITCH)
		pairing_switch(&thread->pairing, &event);
	else if (!position_shows_exits(thread->domain->space, event.value, kind == SITE_IMPORT))
		pairing_lose_tail(&thread->pairing, &event);
}

void drain_record(struct thread *thread, struct record record)
{
	record.ticks = ticks_now();
	if (!thread->process->is_muted)
		dispatch(thread, &record, record.ticks);
}

enum backlog drain_thread(struct thread *thread)
{
	struct ring *ring = thread->ring;
	bool is_corrupt = false;

	if (!ring)
		return BACKLOG_NONE;
	uint64_t backlog = ring_backlog(ring, &is_corrupt), end = ring->tail + backlog;
	uint64_t now_ticks = backlog ? ticks_now() : 0;

	if (is_corrupt) {
		thread->session->stats.lost++;
		omissions_add(thread->session->catalog->omissions,
			      "%s wrote over its record of calls", thread->process->program);
	}
	if (thread->process->is_muted)
		ring->tail = end;
	while (ring->tail != end) {
		struct record record = ring_next(ring);

		ring_prefetch(ring, end);
		dispatch(thread, &record, now_ticks);
		if (!(ring->tail & (ring->size / RELEASES_PER_RING - 1)))
			ring_release(ring);
	}
	ring_release(ring);
	if (!backlog)
		return BACKLOG_NONE;
	return backlog >= ring->size / HEAVY_FRACTION ? BACKLOG_HEAVY : BACKLOG_LIGHT;
}
