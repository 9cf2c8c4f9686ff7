#include "tracer/target/aarch64/first_arg.h"

#include <elf.h>
#include <glib.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

static void set_syscall(const struct regs *regs, int number)
{
	ptrace(PTRACE_SETREGSET, (pid_t)regs->tid, NT_ARM_SYSTEM_CALL,
	       &(struct iovec){ &number, sizeof(number) });
}

/* /proc shows it, but only while the thread is taken to be in a call. */
uint64_t first_arg_recover(const struct regs *regs)
{
	g_autofree char *path = g_strdup_printf("/proc/%ld/syscall", regs->tid);
	g_autofree char *text = NULL;
	bool is_forgotten = regs_syscall(regs) == NO_SYSCALL;

	if (is_forgotten)
		set_syscall(regs, (int)regs_next_syscall(regs));
	const char *first = g_file_get_contents(path, &text, NULL, NULL) ? strchr(text, ' ') : NULL;

	if (is_forgotten)
		set_syscall(regs, NO_SYSCALL);
	return first ? strtoull(first, NULL, 16) : regs->raw.regs[0];
}
