#include "tracer/live/domain.h"

#include "tracer/live/allocations.h"
#include "tracer/live/arm.h"
#include "tracer/live/attach.h"
#include "tracer/live/detach.h"
#include "tracer/live/guards.h"
#include "tracer/live/jit.h"
#include "tracer/live/overhead.h"
#include "tracer/live/reclaim.h"
#include "tracer/live/signals.h"
#include "tracer/live/sigtrap.h"
#include "tracer/live/thread.h"
#include "tracer/probe/position.h"

enum {
	RECLAIM_PAUSE_US = 1000
};

struct domain *domain_new(struct session *session, struct space *space)
{
	struct domain *domain = g_new0(struct domain, 1);

	domain->session = session;
	domain->space = space;
	domain->number = session->domain_count++;
	domain->threads = g_ptr_array_new();
	domain->stub_frames = g_hash_table_new(NULL, NULL);
	domain->is_leaving = session->is_ending;
	g_ptr_array_add(session->domains, domain);
	return domain;
}

static void domain_free(struct domain *domain)
{
	allocations_on_domain_end(domain);
	g_ptr_array_remove_fast(domain->session->domains, domain);
	space_free(domain->space);
	g_ptr_array_unref(domain->threads);
	g_hash_table_unref(domain->stub_frames);
	g_clear_pointer(&domain->methods, g_hash_table_unref);
	jit_free(domain->jit);
	guards_free(domain->guards);
	g_free(domain);
}

void domain_hold(struct domain *domain)
{
	if (domain->is_holding)
		return;
	domain->is_holding = true;
	domain->held_since_ns = clock_now(&domain->session->clock);
	for (guint i = 0; i < domain->threads->len; i++) {
		const struct thread *thread = domain->threads->pdata[i];

		if (thread->state == THREAD_RUNNING)
			tracee_interrupt(thread->task.tid);
	}
}

void domain_leave(struct domain *domain)
{
	domain->is_leaving = true;
	domain_hold(domain);
}

static const char *program_of(const struct domain *domain)
{
	const struct thread *thread = domain->threads->pdata[0];

	return thread->process->program;
}

void domain_step_aside(struct domain *domain, const char *reason)
{
	if (domain->is_leaving)
		return;
	if (domain->attached_pid)
		attach_fail(domain, reason);
	else
		omissions_add(domain->session->catalog->omissions, "%s %s: %s", program_of(domain),
			      domain->is_set_up ? "was detached early" : "ran untraced", reason);
	domain_leave(domain);
}

void domain_give_up(struct domain *domain, const char *reason)
{
	domain->session->stats.partial += !domain->is_leaving;
	domain_step_aside(domain, reason);
}

void domain_drop_rings(struct domain *domain, const char *reason)
{
	struct catalog *catalog = domain->session->catalog;

	if (catalog->tactics == TACTICS_JUMP)
		domain_give_up(domain, reason);
	else if (!domain->has_no_rings)
		omissions_add(catalog->omissions,
			      "%s was slowed by a breakpoint at every probe: %s",
			      program_of(domain), reason);
	domain->has_no_rings = true;
	arm_publish_mode(domain);
}

void domain_expect_filter(struct domain *domain)
{
	if (domain->is_filtered)
		return;
	domain->is_filtered = true;
	if (domain->session->probe_clock == CLOCK_BY_KERNEL)
		domain_drop_rings(domain, "its seccomp filter may forbid reading the clock");
	arm_publish_mode(domain);
	/* The hold also wakes any thread asleep in a stub, whose call the filter may forbid. */
	domain_hold(domain);
}

void domain_demote(struct domain *domain, uint64_t addr)
{
	struct catalog *catalog = domain->session->catalog;
	struct load *load;
	struct routine *routine = layout_find_routine(domain->space->layout, addr, &load);

	if (routine && !load->probes[routine->index].is_demoted) {
		layout_demote(domain->space->layout, load, routine);
		if (catalog->tactics == TACTICS_JUMP)
			omissions_add(
				catalog->omissions,
				"%s lost its probes: the program can resume in the middle of one",
				catalog_function(catalog, routine)->name);
	}
	domain_hold(domain);
}

void domain_on_pause(struct thread *thread)
{
	struct domain *domain = thread->domain;
	int tid = thread->task.tid;
	struct regs regs;

	if (regs_read(tid, &regs)) {
		overhead_excuse(thread, &regs);
		signals_after_delivery(thread, &regs);
		if (domain->space && position_leave_springboard(domain->space, &regs))
			regs_write(tid, &regs);
		/* Job control interrupts these calls in an untraced program too. */
		if (!tracee_is_group_stopped(tid) &&
		    syscalls_hide_interruption(&regs, 0, &thread->interruption))
			regs_write(tid, &regs);
	}
	if (domain->is_set_up && !domain->is_leaving)
		arm_thread(thread);
	if (thread->state == THREAD_NEW)
		sigtrap_read_mask(thread);
	if (!domain->is_holding) {
		thread_release(thread);
	} else if (tracee_has_queued_fault(tid)) {
		/* It belongs to the code as it is now, so it is taken before anything changes. */
		thread_set_state(thread, THREAD_RUNNING);
		tracee_resume(tid, RESUME_RUN, 0);
	} else {
		thread_set_state(thread, THREAD_HELD);
	}
}

static struct thread *find_held(const struct domain *domain)
{
	for (guint i = 0; i < domain->threads->len; i++) {
		struct thread *thread = domain->threads->pdata[i];

		if (thread->state == THREAD_HELD)
			return thread;
	}
	return NULL;
}

static void release_all(struct domain *domain)
{
	struct session *session = domain->session;

	domain->is_holding = false;
	for (guint i = 0; i < domain->threads->len; i++) {
		struct thread *thread = domain->threads->pdata[i];

		if (thread->state == THREAD_HELD)
			thread_release(thread);
	}
	session->stats.pause_ns =
		MAX(session->stats.pause_ns, clock_now(&session->clock) - domain->held_since_ns);
}

static bool is_ready_to_attach(struct domain *domain, struct thread *helper)
{
	if (!attach_is_whole(domain, helper))
		return false;
	if (domain->is_leaving || reclaim_domain(domain, helper))
		return true;
	release_all(domain);
	g_usleep(RECLAIM_PAUSE_US);
	domain_hold(domain);
	return false;
}

void domain_attend(struct domain *domain)
{
	struct thread *helper = domain->is_holding && domain->still_count == domain->threads->len
					? find_held(domain)
					: NULL;

	if (helper && domain->space)
		space_open(domain->space, helper->task.tid);
	if (helper && domain->attached_pid && !domain->is_leaving &&
	    !is_ready_to_attach(domain, helper))
		return;
	if (helper && !domain->is_leaving)
		arm_domain(domain, helper);
	if (helper && domain->is_leaving)
		detach_domain(domain, helper);
	else if (helper)
		release_all(domain);
	if (helper && domain->attached_pid && !domain->is_leaving)
		attach_complete(domain);
	if (!domain->threads->len)
		domain_free(domain);
}
