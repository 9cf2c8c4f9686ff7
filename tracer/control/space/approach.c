#include "tracer/control/space/approach.h"

#include "tracer/control/space/arm.h"
#include "tracer/control/space/parking.h"
#include "tracer/control/space/rings.h"
#include "tracer/patch/plant.h"
#include "tracer/patch/undo/leftovers.h"
#include "tracer/patch/unplant.h"
#include "tracer/state/requests.h"
#include "tracer/target/proc/family.h"
#include "tracer/target/proc/maps.h"

enum {
	/* A thread may be slow to stop, as in a disk's wait. The others do not wait for it. */
	PATIENCE_NS = 100000000,
};

enum progress {
	STUCK, /* on a thread of the target's */
	BUSY, /* in the background */
	MOVED,
};

static void enter(struct address_space *space, enum stage stage)
{
	if (!space->approach.stage)
		g_queue_push_tail(&space->run->approaches, space);
	space->approach.stage = stage;
	space->approach.next_thread = space->threads->len;
	space->approach.moved_ns = clock_now(&space->run->clock);
	if (!stage)
		g_queue_remove(&space->run->approaches, space);
}

void approach_attach(struct address_space *space)
{
	enter(space, STAGE_PLAN);
}

void approach_complete(struct address_space *space)
{
	enter(space, STAGE_OPEN);
}

void approach_leave(struct address_space *space)
{
	space->approach.wants_to_leave = true;
	if (space->approach.stage)
		return;
	if (space->phase == PHASE_TRACING)
		enter(space, STAGE_DRAFT);
	else
		request_leave(space);
}

static struct thread *any_thread(const struct address_space *space)
{
	return space->threads->pdata[0];
}

/* What a killed ctrace has left can be taken out only in a hold, and must go first. */
static bool has_leftovers(const struct address_space *space)
{
	g_autoptr(GError) error = NULL;
	struct leftovers *leftovers =
		leftovers_find(space->injected, any_thread(space)->tid, &error);

	leftovers_free(leftovers);
	return leftovers || error;
}

static enum progress plan(struct address_space *space)
{
	int tid = any_thread(space)->tid;
	g_autoptr(GArray) maps = maps_read(tid);
	bool is_open = !space->is_passed_over && maps->len && arm_open(space, tid, NULL);

	if (is_open && !injected_scan(space->injected, tid, maps, true))
		return BUSY;
	if (is_open && !has_leftovers(space) &&
	    injected_place_trampoline(space->injected, tid, NULL)) {
		enter(space, STAGE_SHARE);
	} else {
		enter(space, STAGE_HOLD);
		request_hold(space);
	}
	return MOVED;
}

/* A thread that is slow to settle is left to the hold. */
static bool is_parked(struct address_space *space)
{
	return parking_advance(space) ||
	       clock_now(&space->run->clock) - space->approach.moved_ns > PATIENCE_NS / 2;
}

static enum progress hold_to_share(struct address_space *space)
{
	if (!is_parked(space))
		return STUCK;
	request_hold(space);
	return MOVED;
}

/* A failure here is met again, and explained, in the last hold. */
void approach_share(struct thread *helper)
{
	struct address_space *space = helper->space;

	if (!regs_has_shadow_stack(helper->tid))
		rings_share(helper);
	enter(space, space->injected->pool ? STAGE_MAP : STAGE_HOLD);
}

/* The newest thread is the least likely to be doing the work. */
static enum progress ask_for_helper(struct address_space *space)
{
	struct thread *helper = NULL;

	/* They are parked again once there are rings for them. */
	if (parking_end_some(space))
		return MOVED;
	for (guint i = 0; i < space->threads->len; i++) {
		struct thread *thread = space->threads->pdata[i];

		if (thread->stop.is_wanted && thread->stop.state == THREAD_RUNNING)
			return STUCK;
		helper = thread->stop.state == THREAD_RUNNING ? thread : helper;
	}
	if (helper) {
		helper->stop.is_wanted = true;
		tracee_interrupt(helper->tid);
	}
	return STUCK;
}

static void map(struct thread *helper)
{
	struct address_space *space = helper->space;
	struct run *run = space->run;
	uint64_t since_ns = clock_now(&run->clock);

	if (!rings_set_up(helper, NULL) || address_space_is_leaving(space)) {
		enter(space, STAGE_HOLD);
		return;
	}
	rings_grow_pool(helper, space->threads->len, NULL);
	plant_make_room(space->injected, helper->tid);
	run_note_pause(run, since_ns);
	enter(space, STAGE_SEARCH);
}

void approach_on_pause(struct thread *thread, const struct regs *regs)
{
	bool was_wanted = thread->stop.is_wanted;

	thread->stop.is_wanted = false;
	if (was_wanted && thread->space->approach.stage == STAGE_MAP)
		map(thread);
	else
		parking_on_pause(thread, regs);
}

static enum progress search(struct address_space *space)
{
	struct approach *approach = &space->approach;

	if (!approach->search)
		approach->search = preempted_search(space->injected, space->attached_pid,
						    any_thread(space)->tid);
	if (!preempted_is_done(approach->search))
		return BUSY;
	approach->has_searched = approach->search;
	preempted_avoid(g_steal_pointer(&approach->search), space->injected);
	enter(space, STAGE_DRAFT);
	return MOVED;
}

static enum progress draft(struct address_space *space)
{
	if (space->has_traced)
		unplant_draft(space->injected);
	else
		plant_draft(space->injected, false);
	enter(space, STAGE_ASK);
	return MOVED;
}

static enum progress start_parking(struct address_space *space)
{
	if (!draft_is_done(space->injected->draft))
		return BUSY;
	if (space->attached_pid)
		space->approach.is_alone =
			!family_find_sharer(space->attached_pid, any_thread(space)->tid);
	enter(space, STAGE_PARK);
	return MOVED;
}

static bool is_another_held(const struct run *run)
{
	uint64_t now_ns = clock_now(&run->clock);

	for (guint i = 0; i < run->spaces->len; i++) {
		const struct address_space *other = run->spaces->pdata[i];

		if (other->hold.is_active && other->approach.stage == STAGE_HOLD &&
		    now_ns - other->hold.since_ns < PATIENCE_NS)
			return true;
	}
	return false;
}

static enum progress park(struct address_space *space)
{
	if (!is_parked(space) || is_another_held(space->run))
		return STUCK;
	enter(space, STAGE_HOLD);
	if (space->has_traced)
		request_leave(space);
	else
		request_hold(space);
	return MOVED;
}

static enum progress open_parked(struct address_space *space)
{
	if (parking_end_some(space))
		return MOVED;
	enter(space, space->approach.wants_to_leave ? STAGE_DRAFT : STAGE_NONE);
	return MOVED;
}

static enum progress step(struct address_space *space)
{
	static enum progress (*const steps[])(struct address_space *) = {
		[STAGE_PLAN] = plan,	      [STAGE_SHARE] = hold_to_share,
		[STAGE_MAP] = ask_for_helper, [STAGE_SEARCH] = search,
		[STAGE_DRAFT] = draft,	      [STAGE_ASK] = start_parking,
		[STAGE_PARK] = park,	      [STAGE_OPEN] = open_parked,
	};
	const struct approach *approach = &space->approach;

	if (space->hold.is_active || !space->threads->len)
		return STUCK;
	if (approach->wants_to_leave && !space->has_traced) {
		if (space->injected && !draft_is_done(space->injected->draft))
			return BUSY;
		enter(space, STAGE_HOLD);
		request_leave(space);
	} else if (approach->stage == STAGE_HOLD) {
		request_hold(space);
	} else {
		return steps[approach->stage](space);
	}
	return MOVED;
}

bool approach_advance(struct run *run)
{
	struct address_space *space = g_queue_peek_head(&run->approaches);

	if (!space)
		return false;
	enum progress progress = step(space);
	uint64_t now_ns = clock_now(&run->clock);

	if (progress != STUCK)
		space->approach.moved_ns = now_ns;
	else if (now_ns - space->approach.moved_ns > PATIENCE_NS)
		g_queue_push_tail_link(&run->approaches, g_queue_pop_head_link(&run->approaches));
	return progress == MOVED;
}
