#include "tracer/control/rounds.h"

#include "tracer/events/drain.h"

enum {
	ACTIVE_NS = 100000000
};

static uint32_t *bell_of(const struct address_space *space)
{
	return space->injected && space->injected->pool ? pool_bell(space->injected->pool) : NULL;
}

static bool take_bell(struct address_space *space, uint64_t now_ns)
{
	uint32_t *bell = bell_of(space);

	if (!bell || !__atomic_load_n(bell, __ATOMIC_RELAXED))
		return false;
	__atomic_exchange_n(bell, 0, __ATOMIC_SEQ_CST);
	space->active_ns = now_ns;
	return true;
}

static void sweep(struct address_space *space, uint64_t now_ns)
{
	for (guint i = 0; i < space->threads->len; i++) {
		struct thread *thread = space->threads->pdata[i];

		if (thread->stream.ring && ring_has_news(thread->stream.ring))
			thread_note_activity(thread, now_ns);
	}
}

static bool drain_active(struct run *run, uint64_t now_ns)
{
	bool is_heavy = false;

	for (guint i = run->active->len; i-- > 0;) {
		struct thread *thread = run->active->pdata[i];
		struct ring *ring = thread->stream.ring;

		if (ring && ring_has_news(ring)) {
			thread_note_activity(thread, now_ns);
			is_heavy |= drain_thread(thread);
			if (thread->stop.state == THREAD_RUNNING && ring_has_stop_request(ring))
				tracee_interrupt(thread->tid);
		} else if (now_ns - thread->stream.active_ns > ACTIVE_NS) {
			thread->stream.active_ns = 0;
			g_ptr_array_remove_index_fast(run->active, i);
		}
	}
	return is_heavy;
}

static bool needs_whole_rounds(const struct run *run)
{
	FEATURES_WITH(feature, run->features, after_drain)
		return true;
	return false;
}

bool rounds_drain(struct run *run, uint64_t now_ns, bool sweeps_all)
{
	sweeps_all |= needs_whole_rounds(run);
	for (guint i = 0; i < run->spaces->len; i++)
		if (take_bell(run->spaces->pdata[i], now_ns) || sweeps_all)
			sweep(run->spaces->pdata[i], now_ns);
	return drain_active(run, now_ns);
}

uint32_t *rounds_find_bell(const struct run *run)
{
	const struct address_space *latest = NULL;

	for (guint i = 0; i < run->spaces->len; i++) {
		const struct address_space *space = run->spaces->pdata[i];

		if (bell_of(space) && (!latest || space->active_ns > latest->active_ns))
			latest = space;
	}
	return latest ? bell_of(latest) : NULL;
}

bool rounds_are_idle(const struct run *run)
{
	/* Under a filter, a thread makes no system call to wake anyone. */
	return !run->active->len && !needs_whole_rounds(run) && run->spaces->len == 1 &&
	       !run->approaches.length &&
	       !((const struct address_space *)run->spaces->pdata[0])->is_filtered;
}
