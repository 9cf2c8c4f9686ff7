#include "tracer/control/stops.h"

#include "tracer/base/background.h"
#include "tracer/control/lifecycle.h"
#include "tracer/control/space/hold.h"
#include "tracer/control/space/parking.h"
#include "tracer/control/thread/relocate.h"
#include "tracer/control/thread/signals.h"
#include "tracer/control/thread/watched.h"
#include "tracer/events/drain.h"
#include "tracer/events/overhead.h"

enum {
	MAX_BATCH = 4096,
	CROWD = 64,
	BACKLOG = 8,
};

static void handle_stranger(struct run *run, const struct stop *stop)
{
	if (stop->kind == STOP_PAUSE || stop->kind == STOP_GROUP) {
		g_hash_table_add(run->unclaimed, GINT_TO_POINTER(stop->tid));
		return;
	}
	g_hash_table_remove(run->unclaimed, GINT_TO_POINTER(stop->tid));
	if (stop->kind != STOP_GONE)
		tracee_resume(stop->tid, RESUME_RUN, stop->kind == STOP_SIGNAL ? stop->code : 0);
}

static void handle_live(struct thread *thread, const struct stop *stop)
{
	if (stop->kind == STOP_EXITING)
		thread_read_name(thread);
	thread->stop.awaits_plans = false;
	if (parking_on_stop(thread, stop))
		return;
	/* What the thread recorded came before its stop. */
	uint64_t seen_ns = clock_now(&thread->run->clock);

	drain_thread(thread);
	overhead_on_stop(thread, seen_ns);
	thread->space->active_ns = thread->stream.stall.since_ns;
	switch (stop->kind) {
	case STOP_SIGNAL:
		signals_on_stop(thread, stop->code);
		break;
	case STOP_SYSCALL:
		watched_on_syscall_stop(thread);
		break;
	case STOP_PAUSE:
	case STOP_GROUP:
		relocate_answer_stop_request(thread);
		hold_on_pause(thread);
		break;
	case STOP_CLONE:
	case STOP_VFORK:
		lifecycle_on_clone(thread, stop->kind == STOP_VFORK);
		break;
	case STOP_VFORK_DONE:
		lifecycle_on_vfork_done(thread);
		break;
	default:
		lifecycle_on_exiting(thread);
		break;
	}
}

static void handle(struct run *run, const struct stop *stop)
{
	struct thread *thread = thread_find(run, stop->tid);

	if (stop->kind == STOP_EXEC)
		lifecycle_on_exec(run, stop->tid);
	else if (!thread)
		handle_stranger(run, stop);
	else if (stop->kind == STOP_GONE)
		lifecycle_on_gone(thread, stop->code);
	else if (thread->stop.state == THREAD_ENDING)
		tracee_resume(stop->tid, RESUME_RUN, 0);
	else
		handle_live(thread, stop);
}

/*
 * Under --probe=jump the program must survive ctrace's death, which would lose a signal whose stop
 * has been taken. So such a stop is left in the kernel, and ends the batch: then this is false.
 */
static bool add_stop(const struct run *run, GArray *stops, const struct stop *stop)
{
	g_array_append_vals(stops, stop, 1);
	if (stop->kind == STOP_SIGNAL && run->catalog->probe_mode == PROBES_JUMP)
		return false;
	tracee_take(stop);
	return true;
}

/* Asking for any stop takes the kernel through every thread, so a crowd is asked one by one. */
static void add_from_each(const struct run *run, GArray *stops)
{
	GHashTableIter threads;
	struct stop stop;
	gpointer value;

	for (g_hash_table_iter_init(&threads, run->threads);
	     g_hash_table_iter_next(&threads, NULL, &value);) {
		const struct thread *thread = value;
		bool is_awaited =
			thread->stop.state == THREAD_RUNNING ||
			(thread->stop.state == THREAD_PARKED && !thread->space->hold.is_active);

		if (is_awaited && tracee_peek_at(thread->tid, &stop) &&
		    !add_stop(run, stops, &stop))
			return;
	}
}

/* The kernel always reports the same thread first, so stops are gathered before any is resumed. */
bool stops_handle_ready(struct run *run)
{
	g_autoptr(GArray) stops = g_array_new(false, false, sizeof(struct stop));
	guint most = CLAMP(g_hash_table_size(run->threads), 1, MAX_BATCH);
	bool has_news = background_take_news();
	struct stop stop;

	while (stops->len < most && tracee_peek(&stop) && add_stop(run, stops, &stop)) {
		if (stops->len == BACKLOG && most > CROWD) {
			add_from_each(run, stops);
			break;
		}
	}
	for (guint i = 0; i < stops->len; i++)
		handle(run, &g_array_index(stops, struct stop, i));
	if (has_news)
		watched_retry_all(run);
	if (stops->len || has_news)
		hold_attend_all(run);
	return stops->len || has_news;
}
