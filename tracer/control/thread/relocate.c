#include "tracer/control/thread/relocate.h"

#include "tracer/control/thread/watched.h"
#include "tracer/events/drain.h"
#include "tracer/patch/position.h"
#include "tracer/ring/recorder_exit.h"
#include "tracer/target/signal_frames.h"

bool relocate_leave_recorder(struct thread *thread, struct regs *regs)
{
	const struct injected *injected = thread->space->injected;
	uint64_t recorder = position_recorder(injected, regs_pc(regs));
	struct record record;

	if (!recorder)
		return false;
	enum recorder_exit exit = recorder_exit(regs, injected->memory, recorder, &record);

	if (thread->stream.ring)
		ring_clear_stop_request(thread->stream.ring);
	if (exit == RECORDER_UNFIRED && record.site == (uint64_t)WATCH_ID)
		watched_before(thread, regs, record.value);
	else if (exit == RECORDER_UNFIRED && thread->space->has_traced)
		drain_record(thread, record, regs);
	return exit != RECORDER_UNREADABLE;
}

void relocate_skip_to_syscall(struct thread *thread, struct regs *regs)
{
	const struct injected *injected = thread->space->injected;
	struct position position = position_of(injected, regs_pc(regs));

	if (!position.stub || !position.mark->owes_watch)
		return;
	position_rewind(injected, &position, regs);
	if (!position.mark->owes_watch)
		return;
	bool has_result = plan_has_result(position.stub->plan, position.mark->vaddr);

	if (position.mark->owes_call && has_result && thread->stream.ring)
		ring_stop_at_result(thread->stream.ring, regs_sp(regs));
	if (position.mark->owes_call)
		drain_record(
			thread,
			(struct record){ .site = has_result ? RECORD_SYSCALL : RECORD_LONE_SYSCALL,
					 .sp = regs_sp(regs),
					 .value = regs_next_syscall(regs) },
			regs);
	watched_before(thread, regs, position.stub->plan->request.watches);
	regs_set_pc(regs, position.addr);
}

void relocate_undo_go_entry(struct thread *thread, struct regs *regs)
{
	const struct injected *injected = thread->space->injected;
	uint64_t recorder = position_recorder(injected, regs_pc(regs));
	struct regs outside = *regs;
	struct record record;

	if (!recorder || (thread->stream.ring && ring_has_stop_request(thread->stream.ring)) ||
	    recorder_exit(&outside, injected->memory, recorder, &record) != RECORDER_UNFIRED)
		return;
	struct position position = position_of(injected, regs_pc(&outside));

	if (!position.stub || !position.stub->plan->code->is_go || !position.mark->only_entered ||
	    !position.moved || !position.moved->starts_window ||
	    (record.site & ID_SITE_MASK) !=
		    site_id(position.stub->plan->request.number, SITE_ENTRY))
		return;
	*regs = outside;
	regs_set_pc(regs, position.addr);
}

void relocate_answer_stop_request(struct thread *thread)
{
	struct regs regs;

	if (!thread->stream.ring || !ring_has_stop_request(thread->stream.ring) ||
	    !regs_read(thread->tid, &regs))
		return;
	/* Outside the recorder, a fault that it has yet to take would pass for the program's. */
	if (!tracee_has_queued_fault(thread->tid) && relocate_leave_recorder(thread, &regs))
		regs_write(thread->tid, &regs);
	ring_clear_stop_request(thread->stream.ring);
}

static uint64_t update_pc(void *injected, uint64_t pc)
{
	return position_update(injected, pc);
}

static void relocate_thread(struct thread *thread, const GArray *maps)
{
	struct injected *injected = thread->space->injected;
	struct regs regs, before;

	if (!regs_read(thread->tid, &regs))
		return;
	before = regs;
	relocate_leave_recorder(thread, &regs);
	relocate_skip_to_syscall(thread, &regs);
	struct position position = position_of(injected, regs_pc(&regs));

	position_rewind(injected, &position, &regs);
	regs_set_pc(&regs, position_update(injected, regs_pc(&regs)));
	if (regs_pc(&regs) != regs_pc(&before))
		regs_write(thread->tid, &regs);
	signal_frames_visit(injected->memory, maps, regs_sp(&regs), update_pc, injected);
}

void relocate_all(struct address_space *space)
{
	struct signal_frame frame;
	GHashTableIter frames;
	gpointer sp;

	for (guint i = 0; i < space->threads->len; i++) {
		struct thread *thread = space->threads->pdata[i];

		if (thread->stop.state == THREAD_HELD)
			relocate_thread(thread, address_space_maps(space, thread->tid));
	}
	/* Its handler may have switched to another stack, where no search would lead back to it. */
	g_hash_table_iter_init(&frames, space->stub_frames);
	while (g_hash_table_iter_next(&frames, &sp, NULL))
		if (signal_frames_read(space->injected->memory, GPOINTER_TO_SIZE(sp), &frame))
			signal_frames_set_pc(space->injected->memory, GPOINTER_TO_SIZE(sp), &frame,
					     position_update(space->injected, frame.pc));
}
