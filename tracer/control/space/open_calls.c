#include "tracer/control/space/open_calls.h"

#include "tracer/control/space/rings.h"
#include "tracer/events/records.h"
#include "tracer/patch/position.h"
#include "tracer/stack/stack_walk.h"
#include "tracer/target/signal_frames.h"

enum {
	MAX_OPEN_FRAMES = 4096
};

static bool is_past_entry(const struct plan *plan, const struct routine *routine, uint64_t vaddr)
{
	const struct moved *moved = plan_find_moved(plan, vaddr);

	return vaddr != module_range(routine)->vaddr &&
	       !(moved && moved->sites & SITE_BIT(SITE_ENTRY));
}

void open_calls_settle(struct thread *thread)
{
	if (!thread->stop.snapshot)
		return;
	const struct loaded_modules *modules = thread->space->injected->modules;
	g_autoptr(GArray) frames = stack_walk_snapshot(thread, MAX_OPEN_FRAMES);

	for (guint i = frames->len; i-- > 1;) {
		const struct unwound *caller = &g_array_index(frames, struct unwound, i),
				     *frame = caller - 1;
		struct loaded_module *loaded;
		struct routine *routine = stack_walk_routine(modules, frame, &loaded);
		const struct plan *plan = routine ? loaded->probes[routine->index].planted : NULL;

		if (!plan || plan->request.coverage != COVER_CALLS ||
		    (!frame->is_return_address &&
		     !is_past_entry(plan, routine, frame->pc - loaded->bias)))
			continue;
		struct event event = { records_function(thread, routine, caller->pc),
				       thread->space->attached_ns, regs_entry_sp(caller->sp),
				       .value = caller->pc };

		if (event.function)
			pairing_open(&thread->stream.pairing, &event,
				     records_entry_kind(modules, routine, caller->pc));
	}
	pairing_stamp(&thread->stream.pairing, thread->space->attached_ns);
	if (thread->stop.snapshot->call != NO_SYSCALL)
		FEATURES_CALL(thread->run->features, on_open_syscall, thread,
			      thread->stop.snapshot->call, &thread->stop.snapshot->regs);
	thread_drop_snapshot(thread);
}

/* A goroutine's stack is a small part of a large mapping, and Go's handlers have none of it. */
static bool is_whole(const struct thread *thread, const struct snapshot *snapshot)
{
	const struct loaded_module *loaded =
		loaded_modules_find(thread->space->injected->modules, regs_pc(&snapshot->regs));

	return (loaded && loaded->module->image->code.is_go) ||
	       (g_bytes_get_size(snapshot->stack) < SIGNAL_FRAMES_REACH &&
		!signal_frames_are_in(snapshot->stack));
}

void open_calls_note(struct thread *thread)
{
	struct address_space *space = thread->space;
	struct snapshot snapshot;

	if (thread->stop.state != THREAD_HELD || !regs_read(thread->tid, &snapshot.regs))
		return;
	snapshot.call = thread_find_call(thread, &snapshot.regs);
	snapshot.stack = signal_frames_copy_stack(space->injected->memory,
						  address_space_maps(space, thread->tid),
						  regs_sp(&snapshot.regs));
	thread->stop.snapshot = g_memdup2(&snapshot, sizeof(snapshot));
	rings_note_call(thread);
	if (is_whole(thread, &snapshot))
		return;
	g_clear_pointer(&thread->stop.snapshot->stack, g_bytes_unref);
	open_calls_settle(thread);
}

void open_calls_abandon(struct thread *thread)
{
	const struct injected *injected = thread->space->injected;
	struct regs regs;

	if (!thread->stream.pairing.stack->len || !regs_read(thread->tid, &regs))
		return;
	regs_set_pc(&regs, position_of(injected, regs_pc(&regs)).addr);
	g_autoptr(GArray) frames = stack_walk_from(thread, &regs, false, MAX_OPEN_FRAMES);

	for (guint i = 1; i < frames->len; i++) {
		const struct unwound *caller = &g_array_index(frames, struct unwound, i);
		const struct routine *routine =
			stack_walk_routine(injected->modules, caller - 1, NULL);

		if (routine && module_range(routine)->is_retired)
			pairing_abandon(&thread->stream.pairing, regs_entry_sp(caller->sp));
	}
	pairing_stamp(&thread->stream.pairing, clock_now(&thread->run->clock));
}
