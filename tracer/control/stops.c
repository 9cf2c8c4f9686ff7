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
	drain_thread(thread);
	overhead_on_stop(thread);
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

/* Asking for any stop takes the kernel through every thread, and a crowd is about to stop. */
static bool add_expected(const struct run *run, GArray *stops)
{
	struct stop stop;

	for (guint i = 0; g_hash_table_size(run->threads) > CROWD && i < run->spaces->len; i++) {
		const struct address_space *space = run->spaces->pdata[i];

		for (guint j = 0; space->hold.is_active && j < space->threads->len; j++) {
			const struct thread *thread = space->threads->pdata[j];

			if (thread->stop.state == THREAD_RUNNING &&
			    tracee_peek_at(thread->tid, &stop) && !add_stop(run, stops, &stop))
				return false;
		}
	}
	return true;
}

/* The kernel always reports the same thread first, so stops are gathered before any is resumed. */
bool stops_handle_ready(struct run *run)
{
	g_autoptr(GArray) stops = g_array_new(false, false, sizeof(struct stop));
	guint most = CLAMP(g_hash_table_size(run->threads), 1, MAX_BATCH);
	bool has_news = background_take_news();
	struct stop stop;

	if (add_expected(run, stops) && !stops->len)
		while (stops->len < most && tracee_peek(&stop) && add_stop(run, stops, &stop))
			continue;
	for (guint i = 0; i < stops->len; i++)
		handle(run, &g_array_index(stops, struct stop, i));
	if (has_news)
		watched_retry_all(run);
	if (stops->len || has_news)
		hold_attend_all(run);
	return stops->len || has_news;
}
