/* The order is such that the program could run on if ctrace died between any two steps. */
#include "tracer/control/space/detach.h"

#include <errno.h>

#include "tracer/control/space/exec_again.h"
#include "tracer/control/space/parking.h"
#include "tracer/control/space/rings.h"
#include "tracer/control/thread/relocate.h"
#include "tracer/control/thread/sigtrap.h"
#include "tracer/events/drain.h"
#include "tracer/events/overhead.h"
#include "tracer/events/samples.h"
#include "tracer/events/stream.h"
#include "tracer/patch/semaphores.h"
#include "tracer/patch/unplant.h"

static void restore_trap_action(struct thread *thread)
{
	struct injector injector;

	if (thread->process->lost_trap_action &&
	    injected_inject(thread->space->injected, thread->tid, &injector, NULL)) {
		sigtrap_restore_action(thread, &injector);
		inject_end(&injector);
	}
}

static bool restore_code(struct address_space *space, struct thread *helper, GError **error)
{
	struct injected *injected = space->injected;

	for (guint i = 0; i < space->threads->len; i++)
		drain_thread(space->threads->pdata[i]);
	samples_drain(space->run);
	injected->control.mode = MODE_OFF;
	injected_publish(injected);
	semaphores_lower(injected, helper->tid);
	FEATURES_CALL(space->run->features, before_patching, space);
	if (!unplant_all(injected, helper->tid, error))
		return false;
	relocate_all(space);
	/* Finishing a watch may have turned the probes on again. */
	injected->control.mode = MODE_OFF;
	injected_publish(injected);
	return true;
}

static bool unmap(struct injected *injected, struct thread *helper, GError **error)
{
	struct injector injector;

	if (!injected->control_addr && !injected->pool)
		return true;
	if (!injected_inject(injected, helper->tid, &injector, error))
		return false;
	injected_unmap(injected, &injector);
	inject_end(&injector);
	return true;
}

static void note_failure(const struct thread *helper, const GError *error)
{
	if (error && error->code != ESRCH)
		omissions_add(helper->run->catalog->omissions,
			      "idle probe memory was left in %s: %s", helper->process->program,
			      error->message);
}

/* One that has just been killed must still be seen to its end. */
static void let_go(struct thread *thread, GHashTable *gone)
{
	overhead_on_resume(thread);
	if (tracee_detach(thread->tid, 0))
		g_hash_table_add(gone, thread);
}

void detach_space(struct address_space *space, struct thread *helper)
{
	g_autoptr(GPtrArray) held = g_ptr_array_new();
	g_autoptr(GHashTable) gone = g_hash_table_new(NULL, NULL);
	g_autoptr(GError) error = NULL;
	struct injected *injected = space->injected;

	if (injected && space->phase != PHASE_LEFT)
		space->can_unmap = restore_code(space, helper, &error);
	space->phase = PHASE_LEFT;
	for (guint i = 0; i < space->threads->len; i++) {
		struct thread *thread = space->threads->pdata[i];

		if (thread->stop.state != THREAD_HELD)
			continue;
		g_ptr_array_add(held, thread);
		rings_clear_register(thread);
		if (injected && injected->trampoline)
			restore_trap_action(thread);
	}
	for (guint i = 0; i < held->len; i++)
		if (held->pdata[i] != helper)
			let_go(held->pdata[i], gone);
	/* Until then the next attach can tell, if ctrace is killed, whose ring register is ours. */
	if (injected && !parking_has_any(space)) {
		if (space->can_unmap)
			unmap(injected, helper, &error);
		space->can_unmap = false;
		injected_remove_trampoline(injected);
	}
	note_failure(helper, error);
	if (space->must_exec_again)
		exec_again(helper);
	let_go(helper, gone);
	run_note_pause(space->run, space->hold.since_ns);
	for (guint i = 0; i < held->len; i++) {
		thread_read_name(held->pdata[i]);
		stream_end(held->pdata[i], HOW_DETACH);
		if (g_hash_table_contains(gone, held->pdata[i]))
			thread_free(held->pdata[i]);
	}
}
