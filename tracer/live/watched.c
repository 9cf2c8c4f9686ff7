#include "tracer/live/watched.h"

#include <limits.h>
#include <unistd.h>

#include "disasm/watch.h"
#include "tracer/live/domain.h"
#include "tracer/live/drain.h"
#include "tracer/live/jit.h"
#include "tracer/live/managed.h"
#include "tracer/live/sigtrap.h"
#include "tracer/live/thread.h"
#include "tracer/probe/semaphores.h"
#include "tracer/target/privilege.h"

static void before_unmap(struct domain *domain, const struct regs *regs)
{
	uint64_t start = regs_syscall_arg(regs, 0);

	for (guint i = 0; i < domain->threads->len; i++)
		drain_thread(domain->threads->pdata[i]);
	space_forget_range(domain->space, start, start + regs_syscall_arg(regs, 1));
}

/* Under an unprivileged tracer the kernel would run such a program without its privileges. */
static void before_exec(struct thread *thread, const struct regs *regs)
{
	char name[PATH_MAX + 1] = { 0 };

	if (pread(thread->domain->space->memory, name, PATH_MAX,
		  (off_t)regs_syscall_arg(regs, 0)) <= 0)
		return;
	g_autofree char *path = g_strdup_printf("/proc/%d/%s/%s", thread->task.tid,
						name[0] == '/' ? "root" : "cwd", name);
	g_autofree char *reason = g_strdup_printf(
		"it runs %s, which is setuid or the like; run ctrace as root to follow it", name);

	if (privilege_is_gained_by(path))
		domain_give_up(thread->domain, reason);
}

static void before_ring_register(struct thread *thread, struct regs *regs)
{
	if (thread->ring &&
	    directory_follow(pool_directory(thread->domain->space->pool), thread->ring, regs))
		return;
	domain_drop_rings(thread->domain, "it uses the segment register that jumps need");
	if (thread->has_ring_register)
		regs_set_ring(regs, 0);
	thread->has_ring_register = false;
}

static void before(struct thread *thread, struct regs *regs, enum syscall_effect effect)
{
	struct domain *domain = thread->domain;

	switch (effect) {
	case EFFECT_SIGTRAP_ACTION:
		sigtrap_before_sigaction(thread, regs);
		/* fallthrough */
	case EFFECT_MAPS_CODE:
	case EFFECT_SIGNAL_MASK:
	case EFFECT_WRITE:
		thread->awaited = effect;
		break;
	case EFFECT_UNMAPS:
		before_unmap(domain, regs);
		break;
	case EFFECT_RING_REGISTER:
		before_ring_register(thread, regs);
		break;
	case EFFECT_NO_TICKS:
	case EFFECT_STRICT_FILTER:
		domain_drop_rings(domain, "it turns off the timestamp counter");
		break;
	case EFFECT_FILTER:
		domain_expect_filter(domain);
		break;
	case EFFECT_SHADOW_STACK:
		domain_give_up(domain, "it turns on a shadow stack");
		break;
	case EFFECT_OWN_TRACER:
		domain_step_aside(
			domain, "it is about to be traced by its own tool, such as LeakSanitizer");
		break;
	case EFFECT_UNDUMPABLE:
		if (!thread->session->is_privileged)
			domain_give_up(domain,
				       "it forbids debugging; run ctrace as root to follow it");
		break;
	case EFFECT_EXEC:
		/* The stop itself has let the names of methods be read while they still exist. */
		if (!thread->session->is_privileged)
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
		if (thread->awaited == effect)
			thread->awaited_number = number;
	}
}

static void after(struct thread *thread, const struct regs *regs)
{
	struct domain *domain = thread->domain;
	enum syscall_effect effect = thread->awaited;

	thread->awaited = EFFECT_NONE;
	if (effect == EFFECT_SIGTRAP_ACTION)
		sigtrap_after_sigaction(thread, regs);
	if (effect == EFFECT_WRITE && !domain->is_leaving)
		jit_on_write(thread);
	if (effect != EFFECT_MAPS_CODE || domain->is_leaving)
		return;
	space_scan(domain->space, thread->task.tid);
	managed_on_scan(domain, thread->task.tid);
	if (!semaphores_raise(domain->space, thread->task.tid))
		thread->awaited = EFFECT_MAPS_CODE;
	if (layout_has_changes(domain->space->layout))
		domain_hold(domain);
}

void watched_on_syscall_stop(struct thread *thread)
{
	struct regs regs;

	if (!tracee_is_at_syscall_entry(thread->task.tid) && regs_read(thread->task.tid, &regs)) {
		sigtrap_after_syscall(thread);
		if (thread->awaited && regs_syscall(&regs) == thread->awaited_number)
			after(thread, &regs);
	}
	thread_resume(thread, 0);
}
