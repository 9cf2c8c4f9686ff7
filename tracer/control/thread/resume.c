#include "tracer/control/thread/resume.h"

#include "tracer/events/overhead.h"

static void set_own_stack(struct thread *thread, uint64_t start, uint64_t size)
{
	if (thread->stream.ring)
		directory_set_stack(pool_directory(thread->space->injected->pool),
				    thread->stream.ring, start, size);
}

void resume_from_syscall(struct thread *thread, uint64_t sp)
{
	uint64_t start = thread->stream.pairing.alternate_start;
	uint64_t size = thread->stream.pairing.alternate_size;

	/* A probe that asked the kernel for its thread's id would now cost two stops. */
	set_own_stack(thread, start, sp - start < size ? size : 0);
	resume_thread(thread, 0);
}

void resume_thread(struct thread *thread, int signal)
{
	bool follows_syscalls = thread->stop.awaited || thread->stop.handler_level ||
				thread->stop.is_in_masking_handler ||
				thread->stop.parking > PARKING_ASKED;

	/* From here the thread could give its signal stack away unseen. */
	if (!follows_syscalls)
		set_own_stack(thread, 0, 0);
	overhead_on_resume(thread);
	/* Any stop cancels an interrupt, so it is asked for again each time. */
	if (thread->stop.interrupted_sp || thread->stop.is_wanted ||
	    (thread->stop.state != THREAD_PARKED && thread->space && thread->space->hold.is_active))
		tracee_interrupt(thread->tid);
	tracee_resume(thread->tid, follows_syscalls ? RESUME_TO_SYSCALL : RESUME_RUN, signal);
}

void resume_from_pause(struct thread *thread)
{
	thread_set_state(thread, THREAD_RUNNING);
	if (!tracee_is_group_stopped(thread->tid)) {
		resume_thread(thread, 0);
		return;
	}
	thread->stream.stall.since_ns = 0;
	tracee_listen(thread->tid);
}
