#include "tracer/live/relocate.h"

#include <unistd.h>

#include "tracer/live/drain.h"
#include "tracer/live/watched.h"
#include "tracer/probe/position.h"
#include "tracer/probe/recorder_exit.h"
#include "tracer/target/maps.h"
#include "tracer/target/memory.h"

enum {
	STACK_SEARCH = 256 << 10,
	FRAME_SEARCH = 512,
	MAX_STACKS = 4,
};

bool relocate_leave_recorder(struct thread *thread, struct regs *regs)
{
	const struct space *space = thread->domain->space;
	uint64_t recorder = position_recorder(space, regs_pc(regs));
	struct record record;

	if (!recorder)
		return false;
	enum recorder_exit exit = recorder_exit(regs, space->memory, recorder, &record);

	if (thread->ring)
		ring_clear_summons(thread->ring);
	if (exit == RECORDER_UNFIRED && record.site == (uint64_t)WATCH_ID)
		watched_before(thread, regs, record.value);
	else if (exit == RECORDER_UNFIRED && thread->domain->is_set_up)
		drain_record(thread, record);
	return exit != RECORDER_UNREADABLE;
}

void relocate_answer_summons(struct thread *thread)
{
	struct regs regs;

	if (!thread->ring || !ring_has_summons(thread->ring) || !regs_read(thread->task.tid, &regs))
		return;
	if (relocate_leave_recorder(thread, &regs))
		regs_write(thread->task.tid, &regs);
	ring_clear_summons(thread->ring);
}

/*
 * Frames are found by their shape, since code without unwind entries would stop an unwinder. A dead
 * frame is changed too, which harms nothing. Returns a stack that one of them interrupted, or 0.
 */
static uint64_t relocate_signal_frames(const struct space *space, const GArray *maps, uint64_t sp,
				       size_t reach)
{
	const struct mapping *mapping = maps_find(maps, sp);
	uint64_t start = sp & -sizeof(uint64_t), other_stack = 0;
	size_t size = mapping ? MIN(mapping->end - start, reach) : 0;
	g_autofree uint8_t *bytes = g_malloc(size);
	struct signal_frame frame = { 0 };

	if (!size || !memory_read(space->memory, start, bytes, size))
		return 0;
	while (regs_next_signal_frame(bytes, size, &frame)) {
		uint64_t pc = position_update(space, frame.pc);

		if (pc != frame.pc)
			memory_write(space->memory, start + frame.pc_at, &pc, sizeof(pc));
		if (!other_stack && frame.sp - start >= size)
			other_stack = frame.sp;
	}
	return other_stack;
}

static void relocate_thread(struct thread *thread, const GArray *maps)
{
	const struct space *space = thread->domain->space;
	struct regs regs, before;

	if (!regs_read(thread->task.tid, &regs))
		return;
	before = regs;
	relocate_leave_recorder(thread, &regs);
	struct position position = position_of(space, regs_pc(&regs));

	position_rewind(&position, &regs);
	regs_set_pc(&regs, position_update(space, regs_pc(&regs)));
	if (regs_pc(&regs) != regs_pc(&before))
		regs_write(thread->task.tid, &regs);
	uint64_t sp = regs_sp(&regs);

	for (int i = 0; i < MAX_STACKS && sp; i++)
		sp = relocate_signal_frames(space, maps, sp, STACK_SEARCH);
}

void relocate_all(struct domain *domain)
{
	g_autoptr(GArray) maps = NULL;
	GHashTableIter frames;
	gpointer sp;

	for (guint i = 0; i < domain->threads->len; i++) {
		struct thread *thread = domain->threads->pdata[i];

		if (thread->state != THREAD_HELD)
			continue;
		if (!maps)
			maps = maps_read(thread->task.tid);
		relocate_thread(thread, maps);
	}
	/* Its handler may have switched to another stack, where no search would lead back to it. */
	g_hash_table_iter_init(&frames, domain->stub_frames);
	while (maps && g_hash_table_iter_next(&frames, &sp, NULL))
		relocate_signal_frames(domain->space, maps, GPOINTER_TO_SIZE(sp), FRAME_SEARCH);
}
