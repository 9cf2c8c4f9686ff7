#include "disasm/plan/watch.h"

#include <sys/syscall.h>

#include "disasm/decode/insn.h"

unsigned watch_class(long number)
{
	switch (number) {
	case SYS_prctl:
	case SYS_seccomp:
	case SYS_clone:
	case SYS_ptrace:
	case SYS_userfaultfd:
		return WATCH_HAZARDS;
	case SYS_rt_sigaction:
	case SYS_rt_sigprocmask:
		return WATCH_SIGTRAP;
	case SYS_mmap:
		return WATCH_MAP;
	case SYS_munmap:
		return WATCH_UNMAP;
	case SYS_write:
		return WATCH_WRITE;
	case SYS_close:
	case SYS_close_range:
	case SYS_dup3:
		return WATCH_CLOSE;
	case SYS_execve:
	case SYS_execveat:
		return WATCH_EXEC;
	default:
		return number == insn_abi.own_watched_syscall ? WATCH_HAZARDS
		       : number == insn_abi.dup2_syscall      ? WATCH_CLOSE
							      : 0;
	}
}

bool watch_is_signal_return(long number)
{
	return number == SYS_rt_sigreturn;
}
