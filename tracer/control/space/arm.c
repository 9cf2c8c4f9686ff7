#include "tracer/control/space/arm.h"

#include "tracer/base/error.h"
#include "tracer/base/headroom.h"
#include "tracer/control/space/open_calls.h"
#include "tracer/control/space/rings.h"
#include "tracer/control/thread/relocate.h"
#include "tracer/control/thread/sigtrap.h"
#include "tracer/events/slowdown.h"
#include "tracer/patch/plant.h"
#include "tracer/patch/semaphores.h"
#include "tracer/state/requests.h"

enum {
	RINGS_UNDER_FILTER = 256,
	FUNCTIONS_WORTH_A_DRAFT = 2000,
};

static void visit_held(struct address_space *space, void (*visit)(struct thread *))
{
	for (guint i = 0; i < space->threads->len; i++)
		if (((struct thread *)space->threads->pdata[i])->stop.state == THREAD_HELD)
			visit(space->threads->pdata[i]);
}

static void inspect_thread(struct thread *thread)
{
	struct regs regs;

	thread_adopt(thread);
	sigtrap_read_mask(thread);
	rings_check_filter(thread);
	if (!thread->stop.has_ring_register && regs_read(thread->tid, &regs) && regs_ring(&regs))
		request_drop_rings(thread->space, "it uses the segment register that jumps need");
}

static void give_ring(struct thread *thread)
{
	if (!address_space_is_leaving(thread->space))
		rings_give(thread, false);
}

static bool are_others_running(const struct address_space *space)
{
	return g_hash_table_size(space->run->threads) > space->threads->len;
}

bool arm_open(struct address_space *space, int tid, GError **error)
{
	if (!headroom_check(error))
		return false;
	if (!space->injected)
		space->injected =
			injected_new(space->run->catalog, &space->run->own_filter, tid, error);
	return space->injected;
}

static bool set_up(struct address_space *space, struct thread *helper, GError **error)
{
	for (guint i = 0; i < space->threads->len; i++)
		if (((struct thread *)space->threads->pdata[i])->stop.state != THREAD_PARKED)
			inspect_thread(space->threads->pdata[i]);
	FEATURES_CALL(space->run->features, on_modules_changed, helper);
	if (address_space_is_leaving(space) || !rings_set_up(helper, error))
		return false;
	if (space->injected->pool)
		pool_write_recipes(space->injected->pool, space->run->catalog->recipes);
	sigtrap_read_action(helper);
	space->run->armed_programs += !space->is_forked;
	visit_held(space, give_ring);
	if (address_space_is_leaving(space))
		return false;
	if (space->attached_pid)
		slowdown_start(helper->process);
	space->phase = PHASE_TRACING;
	space->has_traced = space->hold.is_first = space->injected->is_live = true;
	address_space_publish(space);
	return injected_publish(space->injected) ||
	       error_set_errno(error, "cannot write its memory");
}

/* Threads move before the patches go in, so that at no moment is one under a jump. */
static bool plant(struct address_space *space, struct thread *helper, GError **error)
{
	struct injected *injected = space->injected;

	if ((space->attached_pid && !space->approach.has_searched) || space->is_retiring)
		preempted_avoid(preempted_search(injected, helper->process->pid, helper->tid),
				injected);
	FEATURES_CALL(space->run->features, before_patching, space);
	if (!plant_changes(injected, helper->tid, error))
		return false;
	if (space->owes_open_calls) {
		run_note_start(space->run);
		space->attached_ns = clock_now(&space->run->clock);
		if (!space->run->catalog->needs.only_counts)
			visit_held(space, open_calls_note);
	}
	relocate_all(space);
	if (space->is_retiring)
		visit_held(space, open_calls_abandon);
	space->is_retiring = false;
	return plant_commit(injected, error);
}

static bool is_worth_a_draft(const struct address_space *space)
{
	return are_others_running(space) && !space->injected->draft && !space->attached_pid &&
	       !space->is_retiring &&
	       loaded_modules_count_changes(space->injected->modules) >= FUNCTIONS_WORTH_A_DRAFT;
}

static bool is_drafting(const struct address_space *space)
{
	return space->injected && !draft_is_done(space->injected->draft);
}

/* False while it waits. */
static bool try_to_arm(struct address_space *space, struct thread *helper, GError **error)
{
	int tid = helper->tid;

	if (is_drafting(space))
		return false;
	if (space->phase == PHASE_STARTING) {
		if (!arm_open(space, tid, error))
			return true;
		if (!space->injected->is_live &&
		    !injected_scan(space->injected, tid, address_space_maps(space, tid),
				   are_others_running(space)))
			return false;
		space->serves_own_faults = space->run->catalog->needs.copies &&
					   proc_has_descriptor(tid, "anon_inode:[userfaultfd]");
		if (!set_up(space, helper, error))
			return true;
	}
	if (space->is_filtered && space->injected->pool)
		rings_grow_pool(helper, RINGS_UNDER_FILTER, NULL);
	if (is_worth_a_draft(space)) {
		plant_make_room(space->injected, tid);
		plant_draft(space->injected, true);
		return false;
	}
	if (!space->hold.is_first || loaded_modules_count_changes(space->injected->modules))
		plant(space, helper, error);
	if (space->hold.is_first)
		semaphores_raise(space->injected, tid);
	space->hold.is_first = false;
	return true;
}

bool arm_space(struct address_space *space, struct thread *helper)
{
	g_autoptr(GError) error = NULL;
	bool is_done = try_to_arm(space, helper, &error);
	struct regs regs;

	/* A process that has been killed meanwhile needs no explanation. */
	if (error && !space->attached_pid && !regs_read(helper->tid, &regs))
		request_leave(space);
	else if (error)
		request_give_up(space, error->message);
	return is_done;
}
