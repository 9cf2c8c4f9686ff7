#include "tracer/live/relocate.h"

#include "tracer/live/drain.h"
#include "tracer/live/watched.h"
#include "tracer/probe/position.h"
#include "tracer/probe/recorder_exit.h"
#include "tracer/target/maps.h"
#include "tracer/target/signal_frames.h"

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
		drain_record(thread, record, regs);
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

static uint64_t update_pc(void *space, uint64_t pc)
{
	return position_update(space, pc);
}

static void relocate_thread(struct thread *thread, const GArray *maps)
{
	struct space *space = thread->domain->space;
	struct regs regs, before;

	if (!regs_read(thread->task.tid, &regs))
		return;
	before = regs;
	relocate_leave_recorder(thread, &regs);
	struct position position = position_of(space, regs_pc(&regs));

	position_rewind(space, &position, &regs);
	regs_set_pc(&regs, position_update(space, regs_pc(&regs)));
	if (regs_pc(&regs) != regs_pc(&before))
		regs_write(thread->task.tid, &regs);
	signal_frames_visit(space->memory, maps, regs_sp(&regs), update_pc, space);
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
		signal_frames_visit_one(domain->space->memory, maps, GPOINTER_TO_SIZE(sp),
					update_pc, domain->space);
}
