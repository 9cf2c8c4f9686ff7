#include "tracer/control/thread/watched.h"

#include <stdlib.h>
#include <sys/syscall.h>

#include "disasm/plan/watch.h"
#include "tracer/control/thread/handlers.h"
#include "tracer/control/thread/resume.h"
#include "tracer/control/thread/sigtrap.h"
#include "tracer/events/drain.h"
#include "tracer/events/samples.h"
#include "tracer/patch/semaphores.h"
#include "tracer/patch/unplant.h"
#include "tracer/state/requests.h"
#include "tracer/target/exec_path.h"
#include "tracer/target/proc/maps.h"
#include "tracer/target/proc/privilege.h"
#include "tracer/target/proc/proc.h"

static void before_unmap(struct address_space *space, int tid, const struct regs *regs)
{
	uint64_t start = regs_syscall_arg(regs, 0);

	for (guint i = 0; i < space->threads->len; i++)
		drain_thread(space->threads->pdata[i]);
	samples_drain(space->run);
	FEATURES_CALL(space->run->features, before_unload, space);
	unplant_check(space->injected, tid, start, start + regs_syscall_arg(regs, 1));
	injected_forget_range(space->injected, start, start + regs_syscall_arg(regs, 1));
}

/* Under an unprivileged tracer the kernel would run such a program without its privileges. */
static void before_exec(struct thread *thread, const struct regs *regs)
{
	g_autofree char *path = exec_path_of_call(thread->space->injected->memory, regs);

	if (!path || !privilege_is_gained_by(path))
		return;
	g_autofree char *name = realpath(path, NULL);
	g_autofree char *reason = g_strdup_printf(
		"it runs %s, which is setuid or the like; run ctrace as root to follow it",
		name ?: path);

	request_give_up(thread->space, reason);
}

/* `id` is as the caller's PID namespace has it. */
static struct thread *find_named(const struct thread *caller, int id)
{
	struct proc_status status;
	GHashTableIter threads;
	gpointer thread;

	if (!proc_read_status(caller->tid, &status) || status.namespace_depth <= 1)
		return thread_find(caller->run, id);
	g_hash_table_iter_init(&threads, caller->run->threads);
	while (g_hash_table_iter_next(&threads, NULL, &thread))
		if (proc_id_at_depth(((struct thread *)thread)->tid, status.namespace_depth) ==
			    id &&
		    proc_pid_namespace(((struct thread *)thread)->tid, status.namespace_depth) ==
			    proc_pid_namespace(caller->tid, status.namespace_depth))
			return thread;
	return NULL;
}

/* A thread can have only one tracer, so the caller waits until ctrace has let its target go. */
static void before_attach(struct thread *thread, const struct regs *regs)
{
	const struct thread *target = find_named(thread, (int)regs_syscall_arg(regs, 1));

	if (!target || !target->space)
		return;
	g_autofree char *reason = g_strdup_printf(
		"%s attaches to it%s", thread->process->program,
		target->stop.state == THREAD_IN_VFORK
			? ", and will be refused, since it cannot be let go while it waits in vfork"
			: "");

	request_give_up(target->space, reason);
	request_hold_for_detaches(thread->space);
}

static void before_ring_register(struct thread *thread, struct regs *regs)
{
	if (thread->stream.ring && directory_follow(pool_directory(thread->space->injected->pool),
						    thread->stream.ring, regs))
		return;
	request_drop_rings(thread->space, "it uses the segment register that jumps need");
	if (thread->stop.has_ring_register)
		regs_set_ring(regs, 0);
	thread->stop.has_ring_register = false;
}

static void before_close(struct thread *thread, const struct regs *regs, enum syscall_effect effect)
{
	uint32_t first = regs_syscall_arg(regs, effect == EFFECT_REPLACES);
	uint32_t last =
		regs_next_syscall(regs) == SYS_close_range ? regs_syscall_arg(regs, 1) : first;

	FEATURES_CALL(thread->run->features, before_close, thread, first, last);
}

static void before(struct thread *thread, struct regs *regs, enum syscall_effect effect)
{
	struct address_space *space = thread->space;

	switch (effect) {
	case EFFECT_SIGTRAP_ACTION:
		sigtrap_before_sigaction(thread, regs);
		/* fallthrough */
	case EFFECT_MAPS_CODE:
	case EFFECT_SIGNAL_MASK:
	case EFFECT_NAMES_THREAD:
	case EFFECT_WRITE:
		thread->stop.awaited = effect;
		break;
	case EFFECT_UNMAPS:
		before_unmap(space, thread->tid, regs);
		break;
	case EFFECT_CLOSES:
	case EFFECT_REPLACES:
		before_close(thread, regs, effect);
		break;
	case EFFECT_RING_REGISTER:
		before_ring_register(thread, regs);
		break;
	case EFFECT_NO_TICKS:
	case EFFECT_STRICT_FILTER:
		request_drop_rings(space, "it turns off the timestamp counter");
		break;
	case EFFECT_FILTER:
		thread->run->own_filter.has_seen_another = true;
		request_expect_filter(space);
		break;
	case EFFECT_OWN_FAULTS:
		space->serves_own_faults = thread->run->catalog->needs.copies;
		address_space_publish(space);
		break;
	case EFFECT_SHADOW_STACK:
		request_give_up(space, "it turns on a shadow stack");
		break;
	case EFFECT_OWN_TRACER:
		request_step_aside(
			space, "it is about to be traced by its own tool, such as LeakSanitizer");
		break;
	case EFFECT_TRACES_ANOTHER:
		before_attach(thread, regs);
		break;
	case EFFECT_UNDUMPABLE:
		if (!thread->run->is_privileged)
			request_give_up(space,
					"it forbids debugging; run ctrace as root to follow it");
		break;
	case EFFECT_EXEC:
		/* A feature may want only the stop, so that the ring is drained while the memory
		 * exists. */
		if (!thread->run->is_privileged)
			before_exec(thread, regs);
		break;
	case EFFECT_NONE:
		break;
	}
}

void watched_before(struct thread *thread, struct regs *regs, unsigned watches)
{
	long number;
	enum syscall_effect effect = syscalls_effect(regs, &number);

	if (watches & WATCH_RING_REGISTER) {
		before_ring_register(thread, regs);
	} else if (effect && watch_class(number) & watches) {
		before(thread, regs, effect);
		if (thread->stop.awaited == effect)
			thread->stop.awaited_number = number;
	}
}

/* Some programs rename a thread for each piece of work. Names are then only read from time to time.
 */
static void after_naming(struct thread *thread)
{
	struct address_space *space = thread->space;

	thread_read_name(thread);
	if (thread->stream.has_named_itself && ++space->renames == MOST_WATCHED_RENAMES &&
	    !address_space_is_leaving(space))
		address_space_publish(space);
	thread->stream.has_named_itself = true;
}

static void after_mapping(struct thread *thread)
{
	struct address_space *space = thread->space;
	g_autoptr(GArray) maps = maps_read(thread->tid);

	if (!injected_scan(space->injected, thread->tid, maps,
			   g_hash_table_size(thread->run->threads) > 1)) {
		thread->stop.awaited = EFFECT_MAPS_CODE;
		thread->stop.awaits_plans = true;
		return;
	}
	FEATURES_CALL(thread->run->features, on_modules_changed, thread);
	if (!semaphores_raise(space->injected, thread->tid))
		thread->stop.awaited = EFFECT_MAPS_CODE;
	if (loaded_modules_count_changes(space->injected->modules))
		request_hold(space);
}

static void after(struct thread *thread, const struct regs *regs)
{
	struct address_space *space = thread->space;
	enum syscall_effect effect = thread->stop.awaited;

	thread->stop.awaited = EFFECT_NONE;
	if (effect == EFFECT_SIGTRAP_ACTION)
		sigtrap_after_sigaction(thread, regs);
	if (effect == EFFECT_NAMES_THREAD)
		after_naming(thread);
	if (effect == EFFECT_WRITE && !address_space_is_leaving(space))
		FEATURES_CALL(thread->run->features, after_syscall, thread,
			      thread->stop.awaited_number);
	if (effect == EFFECT_MAPS_CODE && !address_space_is_leaving(space))
		after_mapping(thread);
}

void watched_on_syscall_stop(struct thread *thread)
{
	struct regs regs;
	bool is_there = regs_read(thread->tid, &regs);

	if (is_there && tracee_is_at_syscall_entry(thread->tid)) {
		handlers_before_syscall(thread, &regs);
	} else if (is_there) {
		sigtrap_after_syscall(thread);
		if (thread->stop.awaited && regs_syscall(&regs) == thread->stop.awaited_number)
			after(thread, &regs);
	}
	if (!thread->stop.awaits_plans)
		resume_from_syscall(thread, is_there ? regs_sp(&regs) : 0);
}

void watched_retry_all(const struct run *run)
{
	g_autoptr(GPtrArray) threads = thread_list_all(run);

	for (guint i = 0; i < threads->len; i++) {
		struct thread *thread = threads->pdata[i];

		if (!thread->stop.awaits_plans)
			continue;
		thread->stop.awaits_plans = false;
		/* If it has been killed meanwhile, that stop is yet to be seen. */
		if (!tracee_peek_at(thread->tid, &(struct stop){ 0 }))
			watched_on_syscall_stop(thread);
	}
}
