#include "tracer/live/arm.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tracer/base/error.h"
#include "tracer/base/headroom.h"
#include "tracer/live/domain.h"
#include "tracer/live/guards.h"
#include "tracer/live/jit.h"
#include "tracer/live/managed.h"
#include "tracer/live/relocate.h"
#include "tracer/live/sigtrap.h"
#include "tracer/live/stacks.h"
#include "tracer/probe/plant.h"
#include "tracer/probe/preempted.h"
#include "tracer/probe/semaphores.h"

enum {
	RINGS_UNDER_FILTER = 256
};

void arm_publish_mode(struct domain *domain)
{
	struct space *space = domain->space;
	bool may_trap = domain->session->catalog->tactics != TACTICS_JUMP;

	space->control = (struct control){
		.mode = !domain->has_no_rings ? MODE_RING
			: may_trap	      ? MODE_TRAP
					      : MODE_OFF,
		.may_sleep = !domain->is_filtered,
		.clock = domain->session->probe_clock,
		.may_trap = may_trap,
		.watched_fd = jit_watched_fd(domain),
		.has_generated_code = jit_watched_fd(domain) != WATCH_NO_FD,
		.owner = space->pool ? pool_lifeline(space->pool) : 0,
	};
	if (domain->is_set_up)
		space_publish(space);
}

static bool grow_pool(struct thread *thread, unsigned capacity, GError **error)
{
	struct space *space = thread->domain->space;
	struct injector injector;
	bool has_grown = true;

	if (pool_capacity(space->pool) >= capacity)
		return true;
	if (!space_inject(space, thread->task.tid, &injector, error))
		return false;
	while (has_grown && pool_capacity(space->pool) < capacity)
		has_grown = pool_grow(space->pool, &injector, error);
	inject_end(&injector);
	return has_grown || injector.is_gone;
}

/*
 * A fault on each fresh page would pass for a slow call. That matters only in a short trace, and
 * is not worth a longer pause in an attach, or the time in a child that may exec at once.
 */
static void populate(struct thread *thread)
{
	struct domain *domain = thread->domain;
	struct ring *ring = thread->ring;
	struct injector injector;

	if (ring->is_populated || !thread->session->has_program || domain->is_forked ||
	    domain->is_filtered || thread->session->probe_clock == CLOCK_BY_NOTHING ||
	    !space_inject(domain->space, thread->task.tid, &injector, NULL))
		return;
	uint64_t start = ring->addr & -(uint64_t)getpagesize();

	INJECT(&injector, SYS_madvise, start, ring->addr - start + RING_HEADER_SIZE + ring->size,
	       MADV_POPULATE_WRITE);
	inject_end(&injector);
	ring->is_populated = true;
}

void arm_thread(struct thread *thread)
{
	struct domain *domain = thread->domain;
	g_autoptr(GError) error = NULL;
	struct regs regs;

	if (thread->ring || domain->has_no_rings || !regs_read(thread->task.tid, &regs))
		return;
	thread->ring = pool_take(domain->space->pool);
	if (!thread->ring && grow_pool(thread, pool_capacity(domain->space->pool) + 1, &error))
		thread->ring = pool_take(domain->space->pool);
	if (!thread->ring) {
		if (error && error->code != ESRCH)
			domain_give_up(domain, error->message);
		return;
	}
	populate(thread);
	regs_set_ring(&regs, thread->ring->addr);
	regs_write(thread->task.tid, &regs);
	directory_add(pool_directory(domain->space->pool), thread->ring, thread->task.tid);
	thread->has_ring_register = true;
	sigtrap_read_mask(thread);
}

static void inspect_threads(struct domain *domain)
{
	struct regs regs;

	for (guint i = 0; i < domain->threads->len; i++) {
		struct thread *thread = domain->threads->pdata[i];

		sigtrap_read_mask(thread);
		if (inject_is_filtered(thread->task.tid))
			domain_expect_filter(domain);
		if (!thread->has_ring_register && regs_read(thread->task.tid, &regs) &&
		    regs_ring(&regs))
			domain_drop_rings(domain, "it uses the segment register that jumps need");
	}
}

/* A forked child has its probes already, so it goes on by breakpoints if it cannot have rings. */
static bool map_shared_memory(struct domain *domain, struct thread *helper, GError **error)
{
	struct space *space = domain->space;
	bool is_forked = space->control_addr;
	g_autoptr(GError) failure = NULL;
	struct injector injector;

	if (space_inject(space, helper->task.tid, &injector, &failure)) {
		if (!is_forked)
			sigtrap_read_action(helper, &injector);
		if (space_set_up(space, &injector, &failure) && !domain->has_no_rings)
			space->pool = pool_new(&injector, &domain->session->lifeline, &failure);
		inject_end(&injector);
	}
	if (failure && (!space->control_addr || failure->code == ESRCH)) {
		g_propagate_error(error, g_steal_pointer(&failure));
		return false;
	}
	if (failure)
		domain_drop_rings(domain, failure->message);
	return true;
}

static bool set_up(struct domain *domain, struct thread *helper, GError **error)
{
	int tid = helper->task.tid;

	if (!headroom_check(error))
		return false;
	if (!domain->space)
		domain->space = space_new(domain->session->catalog, tid, error);
	if (!domain->space)
		return false;
	if (!domain->space->control_addr)
		space_scan(domain->space, tid);
	managed_on_scan(domain, tid);
	inspect_threads(domain);
	if (domain->is_leaving || !map_shared_memory(domain, helper, error))
		return !*error;
	for (guint i = 0; i < domain->threads->len && !domain->is_leaving; i++)
		if (((struct thread *)domain->threads->pdata[i])->state == THREAD_HELD)
			arm_thread(domain->threads->pdata[i]);
	if (domain->is_leaving)
		return true;
	domain->is_set_up = true;
	arm_publish_mode(domain);
	return space_publish(domain->space) || error_set_errno(error, "cannot write its memory");
}

static void visit_all(struct domain *domain, void (*visit)(struct thread *))
{
	for (guint i = 0; i < domain->threads->len; i++)
		visit(domain->threads->pdata[i]);
}

/* Threads move before the patches go in, so that at no moment is one under a jump. */
static bool plant(struct domain *domain, struct thread *helper, GError **error)
{
	if (domain->attached_pid || domain->is_retiring)
		preempted_avoid(domain->space, helper->task.tid);
	guards_lift_all(domain, true);
	g_autoptr(GPtrArray) edits = plant_changes(domain->space, helper->task.tid, error);

	if (!edits)
		return false;
	if (domain->attached_pid) {
		session_note_start(domain->session);
		visit_all(domain, stacks_open_frames);
	}
	relocate_all(domain);
	if (domain->is_retiring)
		visit_all(domain, stacks_abandon_frames);
	domain->is_retiring = false;
	for (guint i = 0; i < edits->len; i++)
		if (!edit_commit(edits->pdata[i], error))
			return false;
	return true;
}

void arm_domain(struct domain *domain, struct thread *helper)
{
	g_autoptr(GError) error = NULL;
	bool is_new = !domain->is_set_up;

	if ((!is_new || set_up(domain, helper, &error)) && !domain->is_leaving) {
		if (domain->is_filtered && domain->space->pool)
			grow_pool(helper, RINGS_UNDER_FILTER, NULL);
		if (!is_new || layout_has_changes(domain->space->layout))
			plant(domain, helper, &error);
		if (is_new)
			semaphores_raise(domain->space, helper->task.tid);
	}
	if (error && error->code == ESRCH && !domain->attached_pid)
		domain_leave(domain);
	else if (error)
		domain_give_up(domain, error->message);
}
