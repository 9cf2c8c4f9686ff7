#include "tracer/target/syscalls.h"

#include <linux/sched.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>

enum {
	SET_USER_DISPATCH = 59, /* these two are for prctl */
	SET_SHADOW_STACK = 75,
};

static enum syscall_effect prctl_effect(int option, uint64_t value)
{
	if (option == PR_SET_SECCOMP)
		return value == SECCOMP_MODE_STRICT ? EFFECT_STRICT_FILTER : EFFECT_FILTER;
	if (option == SET_USER_DISPATCH && value)
		return EFFECT_FILTER;
	if (option == SET_SHADOW_STACK && value & 1)
		return EFFECT_SHADOW_STACK;
	if (option == PR_SET_NAME)
		return EFFECT_NAMES_THREAD;
	if (option == PR_SET_TSC && value == PR_TSC_SIGSEGV)
		return EFFECT_NO_TICKS;
	return option == PR_SET_DUMPABLE && !value ? EFFECT_UNDUMPABLE : EFFECT_NONE;
}

enum syscall_effect syscalls_effect(const struct regs *regs, long *number)
{
	int first = (int)regs_syscall_arg(regs, 0);

	*number = regs_next_syscall(regs);
	switch (*number) {
	case SYS_mmap:
		return regs_syscall_arg(regs, 2) & PROT_EXEC &&
				       !(regs_syscall_arg(regs, 3) & MAP_ANONYMOUS)
			       ? EFFECT_MAPS_CODE
			       : EFFECT_NONE;
	case SYS_munmap:
		return EFFECT_UNMAPS;
	case SYS_rt_sigaction:
		return first == SIGTRAP ? EFFECT_SIGTRAP_ACTION : EFFECT_NONE;
	case SYS_rt_sigprocmask:
		return EFFECT_SIGNAL_MASK;
	case SYS_prctl:
		return prctl_effect(first, regs_syscall_arg(regs, 1));
	case SYS_seccomp:
		if (first == SECCOMP_SET_MODE_STRICT)
			return regs_syscall_arg(regs, 1) ? EFFECT_NONE : EFFECT_STRICT_FILTER;
		return first == SECCOMP_SET_MODE_FILTER && regs_syscall_arg(regs, 2) ? EFFECT_FILTER
										     : EFFECT_NONE;
	case SYS_clone:
		return first & CLONE_UNTRACED ? EFFECT_OWN_TRACER : EFFECT_NONE;
	case SYS_ptrace:
		if (first == PTRACE_ATTACH || first == PTRACE_SEIZE)
			return EFFECT_TRACES_ANOTHER;
		return first == PTRACE_TRACEME ? EFFECT_OWN_TRACER : EFFECT_NONE;
	case SYS_userfaultfd:
		return EFFECT_OWN_FAULTS;
	case SYS_write:
		return EFFECT_WRITE;
	case SYS_close:
		return EFFECT_CLOSES;
	case SYS_close_range:
		return regs_syscall_arg(regs, 2) & CLOSE_RANGE_CLOEXEC ? EFFECT_NONE
								       : EFFECT_CLOSES;
	case SYS_dup3:
		return EFFECT_REPLACES;
	case SYS_execve:
	case SYS_execveat:
		return EFFECT_EXEC;
	default:
		return syscalls_own_effect(*number, first);
	}
}

static uint64_t peek(int tid, uint64_t addr)
{
	return ptrace(PTRACE_PEEKDATA, tid, addr, 0);
}

struct clone_request syscalls_clone_request(const struct regs *regs, int tid)
{
	uint64_t first = regs_syscall_arg(regs, 0);

	switch (regs_syscall(regs)) {
	case SYS_clone:
		return (struct clone_request){ first, regs_syscall_arg(regs, 1) };
	case SYS_clone3:
		return (struct clone_request){
			peek(tid, first + offsetof(struct clone_args, flags)),
			peek(tid, first + offsetof(struct clone_args, stack))
		};
	default:
		return (struct clone_request){ syscalls_own_clone_flags(regs_syscall(regs)),
					       false };
	}
}

/* Some kernels have made ready to restart it by then. */
long syscalls_interrupted(const struct regs *regs)
{
	if (!syscalls_is_interrupted(regs))
		return NO_SYSCALL;
	return regs_syscall(regs) == NO_SYSCALL ? regs_next_syscall(regs) : regs_syscall(regs);
}
