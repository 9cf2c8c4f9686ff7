#include "tracer/control/space/exec_again.h"

#include <elf.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "tracer/control/space/arm.h"
#include "tracer/target/exec_path.h"
#include "tracer/target/proc/memory.h"

/* It is not if a script was run, or a descriptor that has since been closed. */
static bool is_name_still_good(int tid)
{
	g_autofree char *given = exec_path_as_given(tid);
	g_autofree char *named = given ? g_strdup_printf("/proc/%d/%s/%s", tid,
							 *given == '/' ? "root" : "cwd", given)
				       : NULL;
	g_autofree char *running = g_strdup_printf("/proc/%d/exe", tid);
	struct stat left, right;

	return named && !stat(named, &left) && !stat(running, &right) &&
	       left.st_dev == right.st_dev && left.st_ino == right.st_ino;
}

/* If the exec fails, the trampoline goes on into the program as it is. */
void exec_again(struct thread *thread)
{
	static const char self[] = "/proc/self/exe";
	struct address_space *space = thread->space;
	int tid = thread->tid;
	struct injector injector;
	uint64_t count = 0;

	if (!arm_open(space, tid, NULL) ||
	    !injected_scan(space->injected, tid, address_space_maps(space, tid), false) ||
	    !injected_inject(space->injected, tid, &injector, NULL))
		return;
	uint64_t arguments = regs_sp(&injector.regs) + sizeof(count);
	uint64_t args[SYSCALL_ARGS] = { proc_auxv(tid, AT_EXECFN), arguments };

	memory_read(injector.memory, arguments - sizeof(count), &count, sizeof(count));
	args[2] = arguments + (count + 1) * sizeof(uint64_t);
	if (!is_name_still_good(tid) &&
	    memory_write(injector.memory, injector.scratch, self, sizeof(self)))
		args[0] = injector.scratch;
	if (trampoline_prepare(&injector.regs, injector.memory, injector.trampoline, injector.mask,
			       SYS_execve, args))
		regs_write(tid, &injector.regs);
}
