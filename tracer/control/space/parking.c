#include "tracer/control/space/parking.h"

#include <errno.h>
#include <sys/syscall.h>

#include "disasm/plan/watch.h"
#include "tracer/control/space/open_calls.h"
#include "tracer/control/space/rings.h"
#include "tracer/control/thread/resume.h"
#include "tracer/control/thread/sigtrap.h"
#include "tracer/patch/position.h"
#include "tracer/target/signal_frames.h"

enum {
	AT_A_TIME = 16
};

static struct thread *thread_at(const struct address_space *space, guint index)
{
	return space->threads->pdata[index];
}

bool parking_advance(struct address_space *space)
{
	struct approach *approach = &space->approach;

	for (guint i = 0; i < space->threads->len; i++)
		if (thread_at(space, i)->stop.parking == PARKING_ASKED ||
		    thread_at(space, i)->stop.parking == PARKING_RETURNING)
			return false;
	/* From the end, since the last thread takes the place of one that leaves. */
	approach->next_thread = MIN(approach->next_thread, space->threads->len);
	if (!approach->next_thread || space->threads->len <= AT_A_TIME)
		return true;
	for (int i = 0; i < AT_A_TIME && approach->next_thread; i++) {
		struct thread *thread = thread_at(space, --approach->next_thread);

		if (thread->stop.state != THREAD_RUNNING || thread->stop.parking)
			continue;
		thread->stop.parking = PARKING_ASKED;
		thread->stop.is_wanted = true;
		tracee_interrupt(thread->tid);
	}
	approach->moved_ns = clock_now(&space->run->clock);
	return false;
}

static bool is_plainly_asleep(const struct thread *thread, const struct regs *regs)
{
	struct address_space *space = thread->space;
	const struct stop_state *stop = &thread->stop;
	uint64_t pc = regs_pc(regs);

	if (!syscalls_is_interrupted(regs) || stop->awaited || stop->handler_level ||
	    stop->is_in_masking_handler || tracee_is_group_stopped(thread->tid) ||
	    position_of(space->injected, pc).stub || position_recorder(space->injected, pc) ||
	    (!space->has_traced && regs_ring(regs)))
		return false;
	g_autoptr(GBytes) stack = signal_frames_copy_stack(
		space->injected->memory, address_space_maps(space, thread->tid), regs_sp(regs));

	return g_bytes_get_size(stack) && !signal_frames_are_in(stack);
}

void parking_on_pause(struct thread *thread, const struct regs *regs)
{
	struct stop_state *stop = &thread->stop;

	if (stop->parking != PARKING_ASKED)
		return;
	stop->parking = PARKING_NONE;
	thread_adopt(thread);
	if (!is_plainly_asleep(thread, regs))
		return;
	stop->parking = PARKING_RETURNING;
	stop->snapshot =
		g_memdup2(&(struct snapshot){ *regs, .call = thread_find_call(thread, regs) },
			  sizeof(struct snapshot));
	if (thread->space->has_traced || thread->space->approach.stage != STAGE_PARK)
		return;
	rings_check_filter(thread);
	rings_give(thread, true);
	rings_note_call(thread);
	sigtrap_read_mask(thread);
}

/* It has then made no other call since it was seen to, and taken no signal. */
static bool is_same_call(const struct thread *thread, const struct regs *regs)
{
	const struct regs *before = &thread->stop.snapshot->regs;
	const struct ring *ring = thread->stream.ring;
	long number = regs_syscall(regs);

	return (number == thread->stop.snapshot->call || number == SYS_restart_syscall) &&
	       !(watch_class(number) & ~WATCH_WRITE) && !syscalls_is_clone(regs) &&
	       regs_sp(regs) == regs_sp(before) &&
	       regs_pc(regs) - regs_pc(before) <= syscalls_insn_len &&
	       (!regs_ring(regs) || (ring && regs_ring(regs) == ring->addr));
}

static void end_parking(struct thread *thread)
{
	struct address_space *space = thread->space;

	if (thread->stop.state == THREAD_PARKED) {
		thread_set_state(thread, THREAD_RUNNING);
		if (space->approach.stage == STAGE_OPEN && !space->run->catalog->needs.only_counts)
			open_calls_settle(thread);
	}
	thread_drop_snapshot(thread);
	thread->stop.parking = PARKING_NONE;
}

bool parking_on_stop(struct thread *thread, const struct stop *stop)
{
	const struct address_space *space = thread->space;
	enum stage stage = space->approach.stage;
	struct regs regs;

	/* Another thread may take the signal that woke it, and then only a pause would hide that.
	 */
	if (thread->stop.was_parked && stop->kind == STOP_SYSCALL &&
	    regs_read(thread->tid, &regs) && regs_syscall_result(&regs) == -EINTR)
		thread->stop.is_wanted = true;
	thread->stop.was_parked = false;
	if (thread->stop.parking <= PARKING_ASKED)
		return false;
	bool is_awaited = stop->kind == STOP_SYSCALL && !space->hold.is_active &&
			  (stage == STAGE_SHARE || stage == STAGE_PARK) && !thread->stop.awaited;
	bool is_exit = thread->stop.state == THREAD_PARKED;

	if (!is_awaited ||
	    (!is_exit && !(regs_read(thread->tid, &regs) && is_same_call(thread, &regs)))) {
		end_parking(thread);
		if (!space->has_traced)
			rings_take_back(thread);
		return false;
	}
	if (!is_exit)
		thread->stop.snapshot->regs = regs;
	thread->stop.parking = PARKING_WATCHED;
	thread->stop.was_parked = !is_exit;
	thread_set_state(thread, is_exit ? THREAD_RUNNING : THREAD_PARKED);
	resume_thread(thread, 0);
	return true;
}

bool parking_end_some(struct address_space *space)
{
	unsigned count = 0;

	for (guint i = space->threads->len; i-- > 0 && count < AT_A_TIME;) {
		struct thread *thread = thread_at(space, i);

		if (thread->stop.state != THREAD_PARKED)
			continue;
		count++;
		end_parking(thread);
		if (space->hold.is_active)
			tracee_interrupt(thread->tid);
	}
	return count;
}

bool parking_has_any(const struct address_space *space)
{
	for (guint i = 0; i < space->threads->len; i++)
		if (thread_at(space, i)->stop.state == THREAD_PARKED)
			return true;
	return false;
}
