#include "tracer/live/stops.h"

#include "tracer/live/domain.h"
#include "tracer/live/drain.h"
#include "tracer/live/lifecycle.h"
#include "tracer/live/overhead.h"
#include "tracer/live/relocate.h"
#include "tracer/live/signals.h"
#include "tracer/live/thread.h"
#include "tracer/live/watched.h"

enum {
	MAX_BATCH = 4096
};

static void handle_stranger(struct session *session, const struct stop *stop)
{
	if (stop->kind == STOP_PAUSE || stop->kind == STOP_GROUP) {
		g_hash_table_add(session->unclaimed, GINT_TO_POINTER(stop->tid));
		return;
	}
	g_hash_table_remove(session->unclaimed, GINT_TO_POINTER(stop->tid));
	if (stop->kind != STOP_GONE)
		tracee_resume(stop->tid, RESUME_RUN, stop->kind == STOP_SIGNAL ? stop->code : 0);
}

static void handle_live(struct thread *thread, const struct stop *stop)
{
	/* What the thread recorded came before its stop. */
	drain_thread(thread);
	overhead_on_stop(thread);
	switch (stop->kind) {
	case STOP_SIGNAL:
		signals_on_stop(thread, stop->code);
		break;
	case STOP_SYSCALL:
		watched_on_syscall_stop(thread);
		break;
	case STOP_PAUSE:
	case STOP_GROUP:
		relocate_answer_summons(thread);
		domain_on_pause(thread);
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

static void handle(struct session *session, const struct stop *stop)
{
	struct thread *thread = thread_find(session, stop->tid);

	if (stop->kind == STOP_EXEC)
		lifecycle_on_exec(session, stop->tid);
	else if (!thread)
		handle_stranger(session, stop);
	else if (stop->kind == STOP_GONE)
		lifecycle_on_gone(thread, stop->code);
	else if (thread->state == THREAD_ENDING)
		tracee_resume(stop->tid, RESUME_RUN, 0);
	else
		handle_live(thread, stop);
}

/*
 * The kernel always reports the same thread first, so stops are gathered before any is resumed.
 * Where the program can outlive ctrace, a signal is not taken, lest it be lost; that ends the
 * batch.
 */
bool stops_handle_ready(struct session *session)
{
	g_autoptr(GArray) stops = g_array_new(false, false, sizeof(struct stop));
	struct stop stop;

	while (stops->len < MIN(MAX_BATCH, g_hash_table_size(session->threads)) + !stops->len &&
	       tracee_peek(&stop)) {
		g_array_append_val(stops, stop);
		if (stop.kind == STOP_SIGNAL && session->catalog->tactics == TACTICS_JUMP)
			break;
		tracee_take(&stop);
	}
	for (guint i = 0; i < stops->len; i++)
		handle(session, &g_array_index(stops, struct stop, i));
	for (guint i = session->domains->len; stops->len && i-- > 0;)
		domain_attend(session->domains->pdata[i]);
	return stops->len;
}
