/* No instruction jumps without a register, so the way back is a signal frame. */
#include "tracer/target/trampoline.h"

#include <elf.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

#include "tracer/target/aarch64/signal_frame.h"
#include "tracer/target/memory.h"

/* Set between an indirect branch and its landing pad, which the trampoline is not. */
#define BRANCH_TYPE (UINT64_C(3) << 10)

uint64_t trampoline_scratch(const struct regs *regs)
{
	return (regs->raw.sp & -UINT64_C(16)) - TRAMPOLINE_SCRATCH;
}

/* The kernel has already set the registers up to restart any call that it interrupted. */
bool trampoline_prepare(struct regs *regs, int memory, uint64_t trampoline, uint64_t mask,
			long number, const uint64_t args[SYSCALL_ARGS])
{
	struct user_regs_struct *raw = &regs->raw;
	struct user_fpsimd_struct vectors = { 0 };
	/* Bad flags leave the signal stack as it is. */
	struct kernel_frame frame = { .stack.ss_flags = -1,
				      .mask = { mask },
				      .sp = raw->sp,
				      .pc = raw->pc,
				      .pstate = raw->pstate,
				      .vectors.head = { FPSIMD_MAGIC, sizeof(frame.vectors) } };

	ptrace(PTRACE_GETREGSET, (pid_t)regs->tid, NT_PRFPREG,
	       &(struct iovec){ &vectors, sizeof(vectors) });
	memcpy(frame.x, raw->regs, sizeof(frame.x));
	memcpy(frame.vectors.vregs, vectors.vregs, sizeof(vectors.vregs));
	frame.vectors.fpsr = vectors.fpsr;
	frame.vectors.fpcr = vectors.fpcr;
	raw->sp = trampoline_scratch(regs) - sizeof(frame);
	raw->pc = trampoline;
	raw->pstate &= ~BRANCH_TYPE;
	raw->regs[8] = number;
	memcpy(raw->regs, args, SYSCALL_ARGS * sizeof(*args));
	return memory_write(memory, raw->sp, &frame, sizeof(frame));
}
