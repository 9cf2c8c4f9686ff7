#include "tracer/target/aarch64/first_arg.h"

#include <sys/ptrace.h>

#include "tracer/target/tracee.h"

/* The kernel lists a call's arguments at a seccomp stop, known to it only by the signal's code. */
uint64_t first_arg_recover(const struct regs *regs)
{
	struct __ptrace_syscall_info call = { 0 };
	int tid = (int)regs->tid;
	siginfo_t real, posed;

	if (!tracee_get_siginfo(tid, &real))
		return regs->raw.regs[0];
	posed = (siginfo_t){ .si_signo = SIGTRAP, .si_code = SIGTRAP | PTRACE_EVENT_SECCOMP << 8 };
	tracee_set_siginfo(tid, &posed);
	ptrace(PTRACE_GET_SYSCALL_INFO, tid, sizeof(call), &call);
	tracee_set_siginfo(tid, &real);
	return call.op == PTRACE_SYSCALL_INFO_SECCOMP ? call.seccomp.args[0] : regs->raw.regs[0];
}
