#include "tracer/control/thread/sigtrap.h"

#include <sys/syscall.h>

#include "tracer/target/proc/memory.h"
#include "tracer/target/proc/proc.h"

bool sigtrap_is_blocked(const struct thread *thread)
{
	return thread->stream.ring ? thread->stream.ring->header->trap_blocked
				   : thread->stop.blocks_trap;
}

void sigtrap_read_mask(struct thread *thread)
{
	uint64_t mask = 0;

	tracee_get_mask(thread->tid, &mask);
	thread->stop.blocks_trap = mask & SIGNAL_BIT(SIGTRAP);
	if (thread->stream.ring)
		thread->stream.ring->header->trap_blocked = thread->stop.blocks_trap;
}

void sigtrap_read_action(struct thread *thread)
{
	struct process *process = thread->process;
	struct signal_action *action = &process->trap_action;
	struct proc_status status;
	struct injector injector;

	if (process->knows_trap_action || !proc_read_status(thread->tid, &status))
		return;
	process->knows_trap_action = true;
	*action = (struct signal_action){ .handler = (uint64_t)SIG_DFL };
	if (!((status.caught | status.ignored) & SIGNAL_BIT(SIGTRAP)) ||
	    !injected_inject(thread->space->injected, thread->tid, &injector, NULL))
		return;
	if (!INJECT(&injector, SYS_rt_sigaction, SIGTRAP, 0, injector.scratch,
		    sizeof(action->mask)))
		memory_read(injector.memory, injector.scratch, action, sizeof(*action));
	inject_end(&injector);
}

void sigtrap_undo_breakpoint(struct thread *thread)
{
	struct process *process = thread->process;
	bool is_blocked = sigtrap_is_blocked(thread);
	uint64_t mask;

	if (is_blocked && tracee_get_mask(thread->tid, &mask))
		tracee_set_mask(thread->tid, mask | SIGNAL_BIT(SIGTRAP));
	if (process->trap_action.handler == (uint64_t)SIG_IGN ||
	    (is_blocked && process->trap_action.handler != (uint64_t)SIG_DFL))
		process->lost_trap_action = true;
}

void sigtrap_restore_action(struct thread *thread, struct injector *injector)
{
	const struct signal_action *action = &thread->process->trap_action;

	if (thread->process->lost_trap_action &&
	    memory_write(injector->memory, injector->scratch, action, sizeof(*action)))
		INJECT(injector, SYS_rt_sigaction, SIGTRAP, injector->scratch, 0,
		       sizeof(action->mask));
	thread->process->lost_trap_action = false;
}

void sigtrap_note_exec(struct process *process)
{
	bool stays_ignored = process->trap_action.handler == (uint64_t)SIG_IGN;

	process->trap_action =
		(struct signal_action){ .handler = (uint64_t)(stays_ignored ? SIG_IGN : SIG_DFL) };
	process->lost_trap_action &= stays_ignored;
}

void sigtrap_before_sigaction(struct thread *thread, const struct regs *regs)
{
	/* Read now, since the call may write the old action over the new. */
	memory_read(thread->space->injected->memory, regs_syscall_arg(regs, 1),
		    &thread->stop.new_trap_action, sizeof(thread->stop.new_trap_action));
}

void sigtrap_after_sigaction(struct thread *thread, const struct regs *regs)
{
	struct process *process = thread->process;
	uint64_t old = regs_syscall_arg(regs, 2);

	if (regs_syscall_result(regs) || (int)regs_syscall_arg(regs, 0) != SIGTRAP)
		return;
	if (old && process->lost_trap_action)
		memory_write(thread->space->injected->memory, old, &process->trap_action.handler,
			     sizeof(process->trap_action.handler));
	if (regs_syscall_arg(regs, 1)) {
		process->trap_action = thread->stop.new_trap_action;
		process->lost_trap_action = false;
	}
}

void sigtrap_enter_handler(struct thread *thread)
{
	bool was_blocked = sigtrap_is_blocked(thread);

	if (thread->run->catalog->probe_mode == PROBES_JUMP)
		return;
	sigtrap_read_mask(thread);
	if (thread->stop.is_in_masking_handler || thread->stop.blocks_trap == was_blocked)
		return;
	thread->stop.is_in_masking_handler = true;
	thread->stop.blocked_trap_outside = was_blocked;
}

void sigtrap_after_syscall(struct thread *thread)
{
	sigtrap_read_mask(thread);
	thread->stop.is_in_masking_handler &=
		thread->stop.blocks_trap != thread->stop.blocked_trap_outside;
}
