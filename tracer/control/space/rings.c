#include "tracer/control/space/rings.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tracer/control/thread/sigtrap.h"
#include "tracer/patch/undo/undo_notes.h"
#include "tracer/state/requests.h"

enum {
	POPULATED_PROGRAMS = 3
};

static struct pool *new_pool(struct thread *helper, struct injector *injector, GError **error)
{
	struct run *run = helper->run;

	return pool_new(injector, &run->tracer_alive, &run->catalog->needs, error);
}

void rings_share(struct thread *helper)
{
	struct injected *injected = helper->space->injected;
	struct injector injector;

	if (!injected_inject(injected, helper->tid, &injector, NULL))
		return;
	injected->pool = new_pool(helper, &injector, NULL);
	inject_end(&injector);
}

/* A forked child has its probes already, so it goes on by breakpoints if it cannot have rings. */
bool rings_set_up(struct thread *helper, GError **error)
{
	struct address_space *space = helper->space;
	struct injected *injected = space->injected;
	g_autoptr(GError) failure = NULL;
	struct injector injector;

	if (injected->pool && injected->control_addr)
		return true;
	if (injected_inject(injected, helper->tid, &injector, &failure)) {
		if (injected_set_up(injected, &injector, &failure) && !space->has_no_rings &&
		    !injected->pool)
			injected->pool = new_pool(helper, &injector, &failure);
		inject_end(&injector);
	}
	if (failure && (!injected->control_addr || failure->code == ESRCH)) {
		g_propagate_error(error, g_steal_pointer(&failure));
		return false;
	}
	if (injected->pool)
		undo_notes_set_rings(injected->memory, injected->control_addr, injected->pool);
	if (failure)
		request_drop_rings(space, failure->message);
	return true;
}

bool rings_grow_pool(struct thread *helper, unsigned capacity, GError **error)
{
	struct injected *injected = helper->space->injected;
	struct injector injector;
	bool has_grown = true;

	if (pool_capacity(injected->pool) >= capacity)
		return true;
	if (!injected_inject(injected, helper->tid, &injector, error))
		return false;
	while (has_grown && pool_capacity(injected->pool) < capacity)
		has_grown = pool_grow(injected->pool, &injector, error);
	inject_end(&injector);
	undo_notes_set_rings(injected->memory, injected->control_addr, injected->pool);
	return has_grown || injector.is_gone;
}

void rings_check_filter(struct thread *thread)
{
	struct own_filter *own_filter = &thread->run->own_filter;
	enum filter_kind kind = own_filter_compare(own_filter, thread->tid);

	if (kind == FILTER_OTHER || tracee_dispatches_syscalls(thread->tid) ||
	    (kind == FILTER_OURS && !(own_filter_allows(own_filter, SYS_futex, NULL) &&
				      own_filter_allows(own_filter, SYS_clock_gettime, NULL) &&
				      own_filter_allows(own_filter, SYS_gettid, NULL))))
		request_expect_filter(thread->space);
}

/*
 * A fault on each fresh page would pass for a slow call. That matters only in a short trace, and
 * is not worth a longer pause in an attach, the time in a child that may exec at once, or the time
 * in each of a script's many programs.
 */
static void populate(struct thread *thread)
{
	struct address_space *space = thread->space;
	struct ring *ring = thread->stream.ring;
	struct injector injector;

	if (ring->is_populated || !thread->run->has_program || space->is_forked ||
	    thread->run->armed_programs > POPULATED_PROGRAMS || space->is_filtered ||
	    thread->run->prices.clock == CLOCK_BY_NOTHING ||
	    !injected_inject(space->injected, thread->tid, &injector, NULL))
		return;
	uint64_t start = ring->addr & -(uint64_t)getpagesize();

	INJECT(&injector, SYS_madvise, start, ring->header->data - start + ring->size,
	       MADV_POPULATE_WRITE);
	inject_end(&injector);
	ring->is_populated = true;
}

void rings_give(struct thread *thread, bool is_idle)
{
	struct address_space *space = thread->space;
	g_autoptr(GError) error = NULL;
	struct proc_status status;
	struct regs regs;

	if (thread->stream.ring || space->has_no_rings || !regs_read(thread->tid, &regs))
		return;
	thread->stream.ring = pool_take(space->injected->pool, is_idle)
				      ?: pool_take(space->injected->pool, false);
	if (!thread->stream.ring &&
	    rings_grow_pool(thread, pool_capacity(space->injected->pool) + 1, &error))
		thread->stream.ring = pool_take(space->injected->pool, false);
	if (!thread->stream.ring) {
		if (error && error->code != ESRCH)
			request_give_up(space, error->message);
		return;
	}
	populate(thread);
	if ((thread->run->catalog->needs.copies || thread->run->catalog->needs.own_tids) &&
	    proc_read_status(thread->tid, &status))
		thread->stream.ring->header->tid = status.own_tid ?: thread->tid;
	regs_set_ring(&regs, thread->stream.ring->addr);
	regs_write(thread->tid, &regs);
	directory_add(pool_directory(space->injected->pool), thread->stream.ring, thread->tid);
	thread->stop.has_ring_register = true;
	sigtrap_read_mask(thread);
}

void rings_note_call(struct thread *thread)
{
	const struct snapshot *snapshot = thread->stop.snapshot;

	if (thread->stream.ring && snapshot->call != NO_SYSCALL)
		ring_stop_at_result(thread->stream.ring, regs_sp(&snapshot->regs));
}

void rings_clear_register(struct thread *thread)
{
	struct regs regs;

	if (!thread->stop.has_ring_register || !regs_read(thread->tid, &regs))
		return;
	thread->stop.has_ring_register = false;
	if (!regs_ring(&regs))
		return;
	regs_set_ring(&regs, 0);
	regs_write(thread->tid, &regs);
}

void rings_take_back(struct thread *thread)
{
	struct ring *ring = g_steal_pointer(&thread->stream.ring);
	struct regs regs;

	if (!ring)
		return;
	/* The program may have set the register since. */
	if (regs_read(thread->tid, &regs) && regs_ring(&regs) == ring->addr)
		rings_clear_register(thread);
	thread->stop.has_ring_register = false;
	directory_remove(pool_directory(thread->space->injected->pool), ring);
	ring->is_taken = false;
}
