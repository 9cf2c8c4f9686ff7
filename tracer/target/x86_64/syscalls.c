#include "tracer/target/syscalls.h"

#include <asm/prctl.h>
#include <errno.h>
#include <linux/sched.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>

enum {
	ERESTARTSYS = 512,
	ERESTARTNOHAND = 514,
	ERESTART_RESTARTBLOCK = 516,
	ENABLE_SHADOW_STACK = 0x5001,
};

static enum syscall_effect prctl_effect(int option, uint64_t value)
{
	if (option == PR_SET_SECCOMP)
		return value == SECCOMP_MODE_STRICT ? EFFECT_STRICT_FILTER : EFFECT_FILTER;
	if (option == PR_SET_TSC && value == PR_TSC_SIGSEGV)
		return EFFECT_NO_TICKS;
	return option == PR_SET_DUMPABLE && !value ? EFFECT_UNDUMPABLE : EFFECT_NONE;
}

enum syscall_effect syscalls_effect(const struct regs *regs, long *number)
{
	int first = (int)regs->raw.rdi;

	*number = (int)regs->raw.rax;
	switch (*number) {
	case SYS_mmap:
		return regs->raw.rdx & PROT_EXEC && !(regs->raw.r10 & MAP_ANONYMOUS)
			       ? EFFECT_MAPS_CODE
			       : EFFECT_NONE;
	case SYS_munmap:
		return EFFECT_UNMAPS;
	case SYS_rt_sigaction:
		return first == SIGTRAP ? EFFECT_SIGTRAP_ACTION : EFFECT_NONE;
	case SYS_rt_sigprocmask:
		return EFFECT_SIGNAL_MASK;
	case SYS_arch_prctl:
		if (first == ENABLE_SHADOW_STACK)
			return EFFECT_SHADOW_STACK;
		return first == ARCH_SET_GS || first == ARCH_GET_GS ? EFFECT_RING_REGISTER
								    : EFFECT_NONE;
	case SYS_prctl:
		return prctl_effect(first, regs->raw.rsi);
	case SYS_seccomp:
		if (first == SECCOMP_SET_MODE_STRICT)
			return regs->raw.rsi ? EFFECT_NONE : EFFECT_STRICT_FILTER;
		return first == SECCOMP_SET_MODE_FILTER && regs->raw.rdx ? EFFECT_FILTER
									 : EFFECT_NONE;
	case SYS_clone:
		return first & CLONE_UNTRACED ? EFFECT_OWN_TRACER : EFFECT_NONE;
	case SYS_ptrace:
		return first == PTRACE_TRACEME ? EFFECT_OWN_TRACER : EFFECT_NONE;
	case SYS_write:
		return EFFECT_WRITE;
	case SYS_execve:
		return EFFECT_EXEC;
	default:
		return EFFECT_NONE;
	}
}

bool syscalls_is_clone(const struct regs *regs)
{
	long number = regs_syscall(regs);

	return number == SYS_clone || number == SYS_clone3 || number == SYS_fork ||
	       number == SYS_vfork;
}

static uint64_t peek(int tid, uint64_t addr)
{
	return ptrace(PTRACE_PEEKDATA, tid, addr, 0);
}

struct clone_request syscalls_clone_request(const struct regs *regs, int tid)
{
	uint64_t first = regs->raw.rdi;

	switch (regs_syscall(regs)) {
	case SYS_clone:
		return (struct clone_request){ first, regs->raw.rsi };
	case SYS_clone3:
		return (struct clone_request){
			peek(tid, first + offsetof(struct clone_args, flags)),
			peek(tid, first + offsetof(struct clone_args, stack))
		};
	case SYS_vfork:
		return (struct clone_request){ CLONE_VM | CLONE_VFORK, false };
	default:
		return (struct clone_request){ 0, false };
	}
}

bool syscalls_hide_interruption(struct regs *regs)
{
	long number = regs_syscall(regs);

	/* An interrupted close has closed the descriptor all the same. */
	if (number == NO_SYSCALL || number == SYS_close || regs_syscall_result(regs) != -EINTR)
		return false;
	regs_set_syscall_result(regs, -ERESTARTNOHAND);
	return true;
}

bool syscalls_is_interrupted(const struct regs *regs)
{
	long code = -regs_syscall_result(regs);

	return regs_syscall(regs) != NO_SYSCALL &&
	       (code == EINTR || (code >= ERESTARTSYS && code <= ERESTART_RESTARTBLOCK));
}
