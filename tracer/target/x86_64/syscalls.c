#include "tracer/target/syscalls.h"

#include <asm/prctl.h>
#include <errno.h>
#include <glib.h>
#include <linux/sched.h>
#include <sys/syscall.h>

enum {
	ERESTARTSYS = 512,
	ERESTARTNOHAND = 514,
	ERESTART_RESTARTBLOCK = 516,
	ENABLE_SHADOW_STACK = 0x5001,
};

const unsigned syscalls_insn_len = 2;

enum syscall_effect syscalls_own_effect(long number, int first)
{
	if (number != SYS_arch_prctl)
		return number == SYS_dup2 ? EFFECT_REPLACES : EFFECT_NONE;
	if (first == ENABLE_SHADOW_STACK)
		return EFFECT_SHADOW_STACK;
	return first == ARCH_SET_GS || first == ARCH_GET_GS ? EFFECT_RING_REGISTER : EFFECT_NONE;
}

uint64_t syscalls_own_clone_flags(long number)
{
	return number == SYS_vfork ? CLONE_VM | CLONE_VFORK : 0;
}

bool syscalls_is_clone(const struct regs *regs)
{
	long number = regs_syscall(regs);

	return number == SYS_clone || number == SYS_clone3 || number == SYS_fork ||
	       number == SYS_vfork;
}

bool syscalls_hide_interruption(struct regs *regs, int signal G_GNUC_UNUSED,
				struct interruption *last G_GNUC_UNUSED)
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
