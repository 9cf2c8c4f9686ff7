#include "tracer/target/tracee.h"

#include <elf.h>
#include <errno.h>
#include <sched.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include "tracer/target/proc/proc.h"

#define GET_USER_DISPATCH 0x4211 /* since Linux 6.4 */

enum {
	OPTIONS = PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK |
		  PTRACE_O_TRACEVFORK | PTRACE_O_TRACEVFORKDONE | PTRACE_O_TRACEEXEC |
		  PTRACE_O_TRACEEXIT,
	WAIT_FLAGS = WEXITED | WSTOPPED | WNOHANG | __WALL,
	SYSCALL_SIGNAL = SIGTRAP | 0x80,
	QUEUE_PEEK = 32,
	SPINS = 100,
};

bool tracee_seize(int tid)
{
	return !ptrace(PTRACE_SEIZE, tid, 0, OPTIONS);
}

bool tracee_seize_plainly(int tid)
{
	return !ptrace(PTRACE_SEIZE, tid, 0, 0);
}

bool tracee_interrupt(int tid)
{
	return !ptrace(PTRACE_INTERRUPT, tid, 0, 0);
}

bool tracee_resume(int tid, enum resume how, int signal)
{
	static const enum __ptrace_request requests[] = {
		[RESUME_RUN] = PTRACE_CONT,
		[RESUME_TO_SYSCALL] = PTRACE_SYSCALL,
		[RESUME_STEP] = PTRACE_SINGLESTEP,
	};

	return !ptrace(requests[how], tid, 0, (long)signal);
}

bool tracee_listen(int tid)
{
	return !ptrace(PTRACE_LISTEN, tid, 0, 0);
}

bool tracee_detach(int tid, int signal)
{
	return !ptrace(PTRACE_DETACH, tid, 0, (long)signal);
}

bool tracee_suspend_seccomp(int tid, bool suspend)
{
	return !ptrace(PTRACE_SETOPTIONS, tid, 0,
		       (long)(OPTIONS | (suspend ? PTRACE_O_SUSPEND_SECCOMP : 0)));
}

static enum stop_kind stop_kind(int event, int signal)
{
	switch (event) {
	case PTRACE_EVENT_STOP:
		return signal == SIGTRAP ? STOP_PAUSE : STOP_GROUP;
	case PTRACE_EVENT_CLONE:
	case PTRACE_EVENT_FORK:
		return STOP_CLONE;
	case PTRACE_EVENT_VFORK:
		return STOP_VFORK;
	case PTRACE_EVENT_VFORK_DONE:
		return STOP_VFORK_DONE;
	case PTRACE_EVENT_EXEC:
		return STOP_EXEC;
	case PTRACE_EVENT_EXIT:
		return STOP_EXITING;
	default:
		return signal == SYSCALL_SIGNAL ? STOP_SYSCALL : STOP_SIGNAL;
	}
}

static bool peek(idtype_t which, int tid, struct stop *stop)
{
	siginfo_t info = { 0 };

	if (waitid(which, tid, &info, WAIT_FLAGS | WNOWAIT) || !info.si_pid)
		return false;
	*stop = (struct stop){ .tid = info.si_pid, .kind = STOP_GONE, .code = info.si_status };
	if (info.si_code == CLD_EXITED) {
		stop->code = W_EXITCODE(info.si_status, 0);
	} else if (info.si_code == CLD_TRAPPED || info.si_code == CLD_STOPPED) {
		stop->code = info.si_status & 0xff;
		stop->kind = stop_kind(info.si_status >> 8, stop->code);
	}
	return true;
}

bool tracee_peek(struct stop *stop)
{
	return peek(P_ALL, 0, stop);
}

bool tracee_peek_at(int tid, struct stop *stop)
{
	return peek(P_PID, tid, stop);
}

void tracee_take(const struct stop *stop)
{
	/* The thread may have been killed since, and its exit must not be consumed by mistake. */
	int flags = stop->kind == STOP_GONE ? WAIT_FLAGS : WAIT_FLAGS & ~WEXITED;
	siginfo_t info;

	waitid(P_PID, stop->tid, &info, flags);
}

/*
 * SIGCHLD is blocked. A plain wait could hang, since a dead leader is not reported while other
 * threads live.
 */
bool tracee_wait(int tid, struct stop *stop)
{
	const struct timespec patience = { .tv_nsec = 20000000 };
	sigset_t child;

	sigemptyset(&child);
	sigaddset(&child, SIGCHLD);
	/* The stop is usually so near that sleeping and waking would take longer. */
	for (int tries = 0; !peek(P_PID, tid, stop); tries++)
		if (tries < SPINS)
			sched_yield();
		else if (sigtimedwait(&child, NULL, &patience) < 0 && proc_is_dead(tid))
			return false;
	return stop->kind != STOP_GONE && stop->kind != STOP_EXITING && stop->kind != STOP_EXEC;
}

bool tracee_is_ours(int tid)
{
	siginfo_t info;

	return !waitid(P_PID, tid, &info, WAIT_FLAGS | WNOWAIT);
}

bool tracee_is_group_stopped(int tid)
{
	siginfo_t info;

	return tracee_get_siginfo(tid, &info) && info.si_signo != SIGTRAP;
}

unsigned long tracee_event_message(int tid)
{
	unsigned long message = 0;

	ptrace(PTRACE_GETEVENTMSG, tid, 0, &message);
	return message;
}

bool tracee_is_at_syscall_entry(int tid)
{
	struct __ptrace_syscall_info info = { 0 };

	ptrace(PTRACE_GET_SYSCALL_INFO, tid, sizeof(info), &info);
	return info.op == PTRACE_SYSCALL_INFO_ENTRY;
}

bool tracee_get_siginfo(int tid, siginfo_t *info)
{
	return !ptrace(PTRACE_GETSIGINFO, tid, 0, info);
}

bool tracee_set_siginfo(int tid, const siginfo_t *info)
{
	return !ptrace(PTRACE_SETSIGINFO, tid, 0, info);
}

bool tracee_get_mask(int tid, uint64_t *mask)
{
	return !ptrace(PTRACE_GETSIGMASK, tid, sizeof(*mask), mask);
}

bool tracee_set_mask(int tid, uint64_t mask)
{
	return !ptrace(PTRACE_SETSIGMASK, tid, sizeof(mask), &mask);
}

bool tracee_is_fault(const siginfo_t *info)
{
	int signal = info->si_signo;

	return info->si_code > 0 && (signal == SIGTRAP || signal == SIGSEGV || signal == SIGBUS ||
				     signal == SIGILL || signal == SIGFPE);
}

bool tracee_has_queued_fault(int tid)
{
	struct __ptrace_peeksiginfo_args args = { .nr = QUEUE_PEEK };
	siginfo_t queue[QUEUE_PEEK];
	uint64_t mask = 0;

	for (long count; (count = ptrace(PTRACE_PEEKSIGINFO, tid, &args, queue)) > 0;) {
		for (long i = 0; i < count; i++)
			if (tracee_is_fault(&queue[i]) && tracee_get_mask(tid, &mask) &&
			    !(mask & SIGNAL_BIT(queue[i].si_signo)))
				return true;
		args.off += count;
	}
	return false;
}

bool tracee_dispatches_syscalls(int tid)
{
	uint64_t config[4] = { 0 };

	return !ptrace(GET_USER_DISPATCH, tid, sizeof(config), config) && *config;
}

size_t tracee_read_vectors(int tid, void *bytes, size_t size)
{
	struct iovec buffer = { bytes, size };

	return ptrace(PTRACE_GETREGSET, tid, NT_PRFPREG, &buffer) ? 0 : buffer.iov_len;
}
