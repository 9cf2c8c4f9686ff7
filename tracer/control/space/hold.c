#include "tracer/control/space/hold.h"

#include "tracer/control/space/approach.h"
#include "tracer/control/space/arm.h"
#include "tracer/control/space/attach.h"
#include "tracer/control/space/detach.h"
#include "tracer/control/space/open_calls.h"
#include "tracer/control/space/parking.h"
#include "tracer/control/space/reclaim.h"
#include "tracer/control/space/rings.h"
#include "tracer/control/thread/handlers.h"
#include "tracer/control/thread/resume.h"
#include "tracer/control/thread/sigtrap.h"
#include "tracer/events/overhead.h"
#include "tracer/patch/plant.h"
#include "tracer/patch/position.h"
#include "tracer/state/requests.h"

enum {
	RECLAIM_PAUSE_US = 1000
};

void hold_on_pause(struct thread *thread)
{
	struct address_space *space = thread->space;
	int tid = thread->tid;
	struct regs regs = { 0 };

	if (regs_read(tid, &regs)) {
		FEATURES_CALL(space->run->features, on_pause, thread, &regs);
		if (!space->has_traced)
			thread_find_call(thread, &regs);
		overhead_excuse(thread, &regs);
		handlers_after_delivery(thread, &regs);
		if (space->injected && position_leave_springboard(space->injected, &regs))
			regs_write(tid, &regs);
		/* Job control interrupts these calls in an untraced program too. */
		if (!tracee_is_group_stopped(tid) &&
		    syscalls_hide_interruption(&regs, 0, &thread->stop.interruption))
			regs_write(tid, &regs);
	}
	if (space->phase == PHASE_TRACING)
		rings_give(thread, false);
	if (thread->stop.state == THREAD_NEW)
		sigtrap_read_mask(thread);
	if (!space->hold.is_active) {
		approach_on_pause(thread, &regs);
		resume_from_pause(thread);
		return;
	}
	thread->stop.is_wanted = false;
	thread->stop.parking = PARKING_NONE;
	if (tracee_has_queued_fault(tid)) {
		/* It belongs to the code as it is now, so it is taken before anything changes. */
		thread_set_state(thread, THREAD_RUNNING);
		tracee_resume(tid, RESUME_RUN, 0);
	} else {
		thread_set_state(thread, THREAD_HELD);
	}
}

/* The newest, which is the least likely to be doing the work. */
static struct thread *find_held(const struct address_space *space)
{
	for (guint i = space->threads->len; i-- > 0;) {
		struct thread *thread = space->threads->pdata[i];

		if (thread->stop.state == THREAD_HELD)
			return thread;
	}
	return NULL;
}

static void release_all(struct address_space *space)
{
	space->hold.is_active = space->hold.outlasts_detaches = false;
	for (guint i = 0; i < space->threads->len; i++) {
		struct thread *thread = space->threads->pdata[i];

		if (thread->stop.state == THREAD_HELD)
			resume_from_pause(thread);
	}
	run_note_pause(space->run, space->hold.since_ns);
	g_clear_pointer(&space->hold.maps, g_array_unref);
	if (space->injected)
		plant_tidy(space->injected);
}

static bool is_ready_to_attach(struct address_space *space, struct thread *helper)
{
	if (!attach_is_whole(space, helper))
		return false;
	if (address_space_is_leaving(space) || reclaim_space(space, helper))
		return true;
	release_all(space);
	g_usleep(RECLAIM_PAUSE_US);
	request_hold(space);
	return false;
}

/* Some kernels let code be written only through a thread that is still being traced. */
static bool has_thread(const struct address_space *space, int tid)
{
	const struct thread *thread = thread_find(space->run, tid);

	return thread && thread->space == space;
}

/* Threads that wait in vfork cannot be let go, and may be waiting for the very one that asks. */
static bool is_about_to_leave(const struct address_space *space)
{
	return address_space_is_leaving(space) && (space->hold.still_count < space->threads->len ||
						   find_held(space) || parking_has_any(space));
}

static bool must_wait_for_others(const struct address_space *space)
{
	const GPtrArray *all = space->run->spaces;

	for (guint i = 0;
	     space->hold.outlasts_detaches && !address_space_is_leaving(space) && i < all->len; i++)
		if (is_about_to_leave(all->pdata[i]))
			return true;
	return false;
}

static void settle_open_calls(struct address_space *space)
{
	space->owes_open_calls = false;
	for (guint i = 0; i < space->threads->len; i++)
		if (((struct thread *)space->threads->pdata[i])->stop.state != THREAD_PARKED)
			open_calls_settle(space->threads->pdata[i]);
}

static void serve(struct address_space *space, struct thread *helper)
{
	g_clear_pointer(&space->hold.maps, g_array_unref);
	if (space->injected && !has_thread(space, space->injected->memory_tid))
		injected_open(space->injected, helper->tid);
	if (space->injected && injected_is_stale(space->injected))
		g_clear_pointer(&space->injected, injected_free);
	if (space->approach.stage == STAGE_SHARE && !address_space_is_leaving(space)) {
		approach_share(helper);
		release_all(space);
		return;
	}
	if (space->attached_pid && space->phase == PHASE_STARTING &&
	    !is_ready_to_attach(space, helper))
		return;
	if (!address_space_is_leaving(space) && !space->is_passed_over && !arm_space(space, helper))
		return;
	if (address_space_is_leaving(space)) {
		detach_space(space, helper);
		return;
	}
	release_all(space);
	if (space->owes_open_calls)
		settle_open_calls(space);
	if (space->attached_pid || space->approach.stage == STAGE_HOLD)
		approach_complete(space);
	if (space->attached_pid)
		attach_complete(space);
}

static void attend(struct address_space *space)
{
	if (space->hold.is_active && space->hold.still_count == space->threads->len &&
	    !must_wait_for_others(space) && find_held(space))
		serve(space, find_held(space));
	/* A hold needs one thread to work with, and in the end all are to be let go. */
	if (space->hold.is_active && space->hold.still_count == space->threads->len &&
	    !find_held(space) && parking_end_some(space) && space->phase == PHASE_LEFT)
		space->hold.since_ns = clock_now(&space->run->clock);
	if (space->threads->len)
		return;
	if (space->run->failure)
		space->attached_pid = 0;
	address_space_free(space);
}

void hold_attend_all(struct run *run)
{
	/* Those that leave go first, since others may be waiting for that. */
	for (int pass = 0; pass < 2; pass++)
		for (guint i = run->spaces->len; i-- > 0;)
			if (pass || address_space_is_leaving(run->spaces->pdata[i]))
				attend(run->spaces->pdata[i]);
}
