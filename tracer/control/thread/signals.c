#include "tracer/control/thread/signals.h"

#include <signal.h>
#include <sys/syscall.h>

#include "tracer/control/thread/relocate.h"
#include "tracer/control/thread/resume.h"
#include "tracer/control/thread/sigtrap.h"
#include "tracer/control/thread/step.h"
#include "tracer/events/drain.h"
#include "tracer/events/overhead.h"
#include "tracer/events/stream.h"
#include "tracer/patch/position.h"
#include "tracer/ring/recorder_exit.h"
#include "tracer/stack/stack_names.h"
#include "tracer/state/requests.h"
#include "tracer/target/proc/proc.h"

enum {
	PUT_OFF_US = 20
};

/*
 * Only one SIGTRAP can be pending, so a breakpoint's may have merged with one that was sent. That
 * shows when the signal was blocked, or the thread is in the middle of an instruction.
 */
static bool take_breakpoint(struct thread *thread, struct regs *regs, const siginfo_t *info)
{
	const struct injected *injected = thread->space->injected;
	bool is_sure = info->si_code == regs_trap_code || sigtrap_is_blocked(thread);
	uint64_t stub;
	const struct moved *moved = position_find_trap(injected, regs_trap_addr(regs), &stub);

	if (is_sure &&
	    FEATURES_ASK(thread->run->features, claim_breakpoint, thread, regs_trap_addr(regs))) {
		overhead_on_trap(thread, NULL, false);
		regs_set_pc(regs, regs_trap_addr(regs));
	} else if (moved && (is_sure || moved->insn.len > insn_abi.trap_len)) {
		overhead_on_trap(
			thread,
			loaded_modules_find_routine(injected->modules, regs_trap_addr(regs), NULL),
			moved->sites % SITE_BIT(SITE_SYSCALL) &&
				thread->run->prices.clock != CLOCK_BY_NOTHING);
		regs_set_pc(regs, stub);
	} else if (is_sure && position_recorder(injected, regs_pc(regs))) {
		overhead_on_trap(thread, NULL, false);
		if (!relocate_leave_recorder(thread, regs))
			return false;
	} else {
		return false;
	}
	regs_write(thread->tid, regs);
	sigtrap_undo_breakpoint(thread);
	return true;
}

/* True if the signal needs no delivery from this stop. */
static bool mend_trap_action(struct thread *thread, const siginfo_t *info)
{
	struct injector injector;

	if (!thread->process->lost_trap_action || sigtrap_is_blocked(thread))
		return false;
	if (thread->process->trap_action.handler == (uint64_t)SIG_IGN)
		return !tracee_is_fault(info);
	if (!injected_inject(thread->space->injected, thread->tid, &injector, NULL))
		return false;
	injector.signal = SIGTRAP;
	sigtrap_restore_action(thread, &injector);
	inject_end(&injector);
	return injector.has_run;
}

static bool is_caught(const struct thread *thread, int signal)
{
	struct proc_status status;

	return proc_read_status(thread->tid, &status) && status.caught & SIGNAL_BIT(signal);
}

static bool shares_window(const struct position *position)
{
	const struct plan *plan = position->stub->plan;
	const struct moved *last = &plan->moved[plan->moved_count - 1];
	const struct moved *moved = position->moved;

	return moved && (!moved->starts_window || (moved != last && !moved[1].starts_window));
}

static void show_original(struct thread *thread, struct regs *regs, const struct position *position)
{
	regs_set_pc(regs, position->addr);
	if (!position->mark->only_entered)
		return;
	pairing_expect_retry(&thread->stream.pairing, regs_sp(regs));
	FEATURES_CALL(thread->run->features, on_retry, thread, regs);
}

/* False if the fault is not to be delivered: it is a probe's own, or it will come again. */
static bool prepare_fault(struct thread *thread, struct regs *regs, siginfo_t *info)
{
	struct address_space *space = thread->space;
	uint64_t pc = regs_pc(regs), recorder = position_recorder(space->injected, pc);

	if (info->si_signo != SIGTRAP && relocate_leave_recorder(thread, regs)) {
		if (recorder_exit_reads_counter(recorder, pc))
			request_drop_rings(space, "it has turned off the timestamp counter");
		return false;
	}
	struct position position = position_of(space->injected, pc);

	if (!position.stub)
		return true;
	position_rewind(space->injected, &position, regs);
	if (info->si_signo == SIGTRAP) {
		/* Some processors stop on the program's own breakpoint, and some after it. */
		thread->stop.is_in_stub =
			!position.mark->is_equivalent &&
			!(position.moved && position.moved->insn.kind == INSN_BREAKPOINT);
	} else if (position.mark->in_probe) {
		position_skip_probe(&position, regs);
		thread->run->stats.lost++;
		return false;
	} else if (shares_window(&position) && is_caught(thread, info->si_signo)) {
		/* The handler may resume at this instruction or the next, under the jump. */
		request_demote(space, position.addr);
		return false;
	}
	if (!thread->stop.is_in_stub)
		show_original(thread, regs, &position);
	if ((uint64_t)info->si_addr == pc) {
		info->si_addr = (void *)regs_pc(regs);
		tracee_set_siginfo(thread->tid, info);
	}
	return true;
}

/* False if the thread is ending. */
static bool prepare_interruption(struct thread *thread, struct regs *regs, const siginfo_t *info)
{
	overhead_excuse(thread, regs);
	syscalls_hide_interruption(regs, info->si_signo, &thread->stop.interruption);
	relocate_undo_go_entry(thread, regs);
	if (!step_out_of_stub(thread, regs, info))
		return false;
	struct position position = position_of(thread->space->injected, regs_pc(regs));

	if (!position.stub)
		return true;
	if (position.mark->is_equivalent || (position.moved && position.moved->insn.stays))
		show_original(thread, regs, &position);
	else
		thread->stop.is_in_stub = true;
	return true;
}

static void note_death_early(struct thread *thread, const siginfo_t *info)
{
	if (thread->space->needs_early_death_stack && !thread->process->death_stack &&
	    (tracee_is_fault(info) || info->si_signo == SIGABRT) &&
	    !is_caught(thread, info->si_signo))
		thread->process->death_stack = stack_names_of_thread(thread);
}

/*
 * The kernel does not kill the first process of a PID namespace for a fault while it is traced. So
 * ctrace leaves, and has the thread fault again. False if this signal is not like that.
 */
static bool leave_dying_init(struct thread *thread, struct regs *regs, const siginfo_t *info)
{
	bool is_from_filter = info->si_signo == SIGSYS && info->si_code > 0;
	struct proc_status status;

	if (!(tracee_is_fault(info) || is_from_filter) || !proc_read_status(thread->tid, &status) ||
	    status.own_pid != 1 || status.caught & SIGNAL_BIT(info->si_signo))
		return false;
	g_autofree char *reason = g_strdup_printf(
		"it got SIG%s, which cannot kill the first process of a PID namespace under a tracer",
		sigabbrev_np(info->si_signo));

	if (is_from_filter)
		regs_set_pc(regs, regs_pc(regs) - syscalls_insn_len);
	else if (info->si_signo == SIGTRAP && info->si_code == regs_trap_code)
		regs_set_pc(regs, regs_trap_addr(regs));
	request_step_aside(thread->space, reason);
	return true;
}

static bool has_just_sent(const struct regs *regs)
{
	long number = regs_syscall(regs);

	return number == SYS_kill || number == SYS_tkill || number == SYS_tgkill;
}

static void deliver(struct thread *thread, struct regs *regs, siginfo_t *info)
{
	int tid = thread->tid, signal = info->si_signo;
	struct notice notice = { .kind = NOTICE_SIGNAL, .signal = signal };
	struct regs before = *regs;

	thread->stop.is_in_stub = false;
	if (tracee_is_fault(info))
		signal = prepare_fault(thread, regs, info) ? signal : 0;
	else if (!prepare_interruption(thread, regs, info))
		return;
	if (signal && leave_dying_init(thread, regs, info)) {
		stream_notify(thread, &notice);
		signal = 0;
	}
	if (memcmp(&before, regs, sizeof(before)) != 0)
		regs_write(tid, regs);
	if (signal) {
		drain_set_values_aside(thread, regs_sp(regs));
		note_death_early(thread, info);
		stream_notify(thread, &notice);
		thread->stop.delivered_signal = signal;
		thread->stop.is_own_signal =
			tracee_is_fault(info) || signal == SIGSYS || has_just_sent(&before);
		thread->stop.interrupted_sp = regs_sp(regs);
	}
	resume_thread(thread, signal);
}

/* With no probes, only ptrace itself is to be hidden. */
static void pass_on(struct thread *thread, struct regs *regs, const siginfo_t *info)
{
	bool is_left = leave_dying_init(thread, regs, info);

	if (is_left || syscalls_hide_interruption(regs, info->si_signo, &thread->stop.interruption))
		regs_write(thread->tid, regs);
	resume_thread(thread, is_left ? 0 : info->si_signo);
}

/* Until an attach is complete, Go must not preempt where a jump is to go. It is asked again. */
static bool put_off_preemption(struct thread *thread, const struct regs *regs)
{
	const struct address_space *space = thread->space;

	if (!space->attached_pid || !preempted_is_unsafe(space->injected, regs_pc(regs)))
		return false;
	resume_thread(thread, 0);
	g_usleep(PUT_OFF_US);
	tgkill(thread->process->pid, thread->tid, SIGURG);
	return true;
}

void signals_on_stop(struct thread *thread, int signal)
{
	struct regs regs;
	siginfo_t info;

	if (!regs_read(thread->tid, &regs) || !tracee_get_siginfo(thread->tid, &info)) {
		resume_thread(thread, signal);
		return;
	}
	if (!thread->space->injected) {
		pass_on(thread, &regs, &info);
		return;
	}
	if (signal == SIGURG && put_off_preemption(thread, &regs))
		return;
	if (signal == SIGTRAP) {
		if (take_breakpoint(thread, &regs, &info) &&
		    (info.si_code == regs_trap_code || sigtrap_is_blocked(thread))) {
			/* The kernel queues a blocked signal again. */
			resume_thread(thread, info.si_code == regs_trap_code ? 0 : signal);
			return;
		}
		if (mend_trap_action(thread, &info)) {
			resume_thread(thread, 0);
			return;
		}
	}
	deliver(thread, &regs, &info);
}
