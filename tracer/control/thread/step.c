#include "tracer/control/thread/step.h"

#include <signal.h>

#include "tracer/control/thread/relocate.h"
#include "tracer/patch/position.h"
#include "tracer/target/proc/proc.h"

enum {
	MAX_STEPS = 96
};

#define FAULTS \
	(SIGNAL_BIT(SIGTRAP) | SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGBUS) | SIGNAL_BIT(SIGILL) | \
	 SIGNAL_BIT(SIGFPE))

/* A step ends in SIGTRAP, which would kill the program if ctrace died just then. */
static bool may_step(const struct thread *thread)
{
	return thread->run->catalog->probe_mode != PROBES_JUMP &&
	       thread->process->trap_action.handler != (uint64_t)SIG_IGN;
}

static bool needs_step(const struct position *position)
{
	return position->stub && !position->mark->is_equivalent &&
	       !(position->moved && position->moved->insn.stays);
}

enum step_result {
	STEP_DONE,
	STEP_INTERRUPTED,
	STEP_GONE,
};

static enum step_result step_once(const struct thread *thread, struct regs *regs)
{
	int tid = thread->tid;
	struct stop stop;
	siginfo_t info;

	do {
		if (!tracee_resume(tid, RESUME_STEP, 0) || !tracee_wait(tid, &stop))
			return STEP_GONE;
	} while (stop.kind != STOP_SIGNAL);
	if (!regs_read(tid, regs) || !tracee_get_siginfo(tid, &info))
		return STEP_GONE;
	if (info.si_signo == SIGTRAP && info.si_code == TRAP_TRACE)
		return STEP_DONE;
	/* A fault will come again by itself. */
	if (!tracee_is_fault(&info))
		tgkill(thread->stream.task.pid, tid, info.si_signo);
	return STEP_INTERRUPTED;
}

static struct position settle(struct thread *thread, struct regs *regs, bool may_rewind)
{
	relocate_leave_recorder(thread, regs);
	relocate_skip_to_syscall(thread, regs);
	position_leave_springboard(thread->space->injected, regs);
	struct position position = position_of(thread->space->injected, regs_pc(regs));

	if (may_rewind)
		position_rewind(thread->space->injected, &position, regs);
	return position;
}

bool step_out_of_stub(struct thread *thread, struct regs *regs, const siginfo_t *info)
{
	struct position position = settle(thread, regs, true);
	enum step_result result = STEP_DONE;
	int tid = thread->tid;
	uint64_t mask;

	if (!needs_step(&position) || !may_step(thread) || !tracee_get_mask(tid, &mask))
		return true;
	tracee_set_mask(tid, ~FAULTS);
	for (int i = 0; i < MAX_STEPS && result == STEP_DONE && needs_step(&position); i++) {
		uint64_t pc = regs_pc(regs);

		regs_write(tid, regs);
		result = step_once(thread, regs);
		if (result == STEP_GONE)
			return false;
		position = settle(thread, regs, false);
		/* A stub may hold a whole loop. Stepping round that could outlast a timer's period.
		 */
		if (regs_pc(regs) < pc)
			break;
	}
	settle(thread, regs, true);
	regs_write(tid, regs);
	tracee_set_mask(tid, mask);
	tracee_set_siginfo(tid, info);
	return true;
}
