/* The order is such that the program could run on if ctrace died between any two steps. */
#include "tracer/live/detach.h"

#include <errno.h>

#include "tracer/live/drain.h"
#include "tracer/live/guards.h"
#include "tracer/live/relocate.h"
#include "tracer/live/sigtrap.h"
#include "tracer/live/thread.h"
#include "tracer/probe/plant.h"
#include "tracer/probe/semaphores.h"

static void clear_ring_register(struct thread *thread)
{
	struct regs regs;

	if (thread->has_ring_register && regs_read(thread->task.tid, &regs)) {
		regs_set_ring(&regs, 0);
		regs_write(thread->task.tid, &regs);
		thread->has_ring_register = false;
	}
}

static void restore_trap_action(struct thread *thread)
{
	struct injector injector;

	if (thread->process->lost_trap_action &&
	    space_inject(thread->domain->space, thread->task.tid, &injector, NULL)) {
		sigtrap_restore_action(thread, &injector);
		inject_end(&injector);
	}
}

static bool restore_space(struct domain *domain, struct thread *helper, GError **error)
{
	struct space *space = domain->space;
	struct injector injector;

	for (guint i = 0; i < domain->threads->len; i++)
		drain_thread(domain->threads->pdata[i]);
	space->control.mode = MODE_OFF;
	space_publish(space);
	semaphores_lower(space);
	guards_lift_all(domain, false);
	if (!plant_remove_all(space, error))
		return false;
	relocate_all(domain);
	/* Finishing a watch may have turned the probes on again. */
	space->control.mode = MODE_OFF;
	space_publish(space);
	for (guint i = 0; i < domain->threads->len; i++) {
		struct thread *thread = domain->threads->pdata[i];

		if (thread->state == THREAD_HELD) {
			clear_ring_register(thread);
			restore_trap_action(thread);
		}
	}
	if (!space->control_addr)
		return true;
	if (!space_inject(space, helper->task.tid, &injector, error))
		return false;
	space_unmap(space, &injector);
	inject_end(&injector);
	return true;
}

void detach_domain(struct domain *domain, struct thread *helper)
{
	g_autoptr(GError) error = NULL;

	if (domain->space && !domain->has_left) {
		if (!restore_space(domain, helper, &error) && error->code != ESRCH)
			omissions_add(domain->session->catalog->omissions,
				      "idle probe memory was left in %s: %s",
				      helper->process->program, error->message);
		space_remove_trampoline(domain->space);
	}
	domain->has_left = true;
	for (guint i = domain->threads->len; i-- > 0;) {
		struct thread *thread = domain->threads->pdata[i];

		if (thread->state != THREAD_HELD)
			continue;
		clear_ring_register(thread);
		thread_read_name(thread);
		thread_retire(thread, HOW_DETACH);
		/* One that has just been killed must still be seen to its end. */
		if (tracee_detach(thread->task.tid, 0))
			thread_free(thread);
	}
}
