#include "tracer/target/regs.h"

#include <elf.h>
#include <signal.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <ucontext.h>

#include "tracer/target/proc/memory.h"
#include "tracer/target/proc/proc.h"

enum {
	CODE_SEGMENT_64 = 0x33,
	DWARF_XMM0 = 17,
	DWARF_ST0 = 33,
	FLAGS_ALWAYS_SET = 0x202,
	FLAGS_NEVER_SET = ~0x3f7fd7,
};

const int regs_trap_code = SI_KERNEL;
const struct regs_columns regs_columns = { 17, .sp = 7, .pc = 16, .return_address = 16 };

bool regs_read(int tid, struct regs *regs)
{
	struct iovec buffer = { &regs->raw, sizeof(regs->raw) };

	regs->tid = tid;
	return !ptrace(PTRACE_GETREGSET, tid, NT_PRSTATUS, &buffer) &&
	       buffer.iov_len == sizeof(regs->raw);
}

bool regs_write(int tid, const struct regs *regs)
{
	return !ptrace(PTRACE_SETREGS, tid, 0, &regs->raw);
}

bool regs_has_shadow_stack(int tid)
{
	struct proc_status status;

	return proc_read_status(tid, &status) && status.has_shadow_stack;
}

struct regs regs_of_place(uint64_t sp, uint64_t pc)
{
	struct regs regs = { 0 };

	regs.raw.rbp = regs.raw.rbx = regs.raw.r12 = regs.raw.r13 = regs.raw.r14 = regs.raw.r15 =
		regs.raw.rdi = REGS_UNKNOWN;
	regs_set_sp(&regs, sp);
	regs_set_pc(&regs, pc);
	return regs;
}

uint64_t regs_pc(const struct regs *regs)
{
	return regs->raw.rip;
}

void regs_set_pc(struct regs *regs, uint64_t pc)
{
	regs->raw.rip = pc;
}

uint64_t regs_sp(const struct regs *regs)
{
	return regs->raw.rsp;
}

void regs_set_sp(struct regs *regs, uint64_t sp)
{
	regs->raw.rsp = sp;
}

uint64_t regs_thread_pointer(const struct regs *regs)
{
	return regs->raw.fs_base;
}

uint64_t regs_ring(const struct regs *regs)
{
	return regs->raw.gs_base;
}

void regs_set_ring(struct regs *regs, uint64_t ring)
{
	regs->raw.gs_base = ring;
}

bool regs_read_numbered(int tid, const struct regs *regs, uint64_t number,
			uint8_t bytes[REGS_WIDEST])
{
	const struct user_regs_struct *raw = &regs->raw;
	uint64_t words[] = { raw->rax, raw->rdx, raw->rcx, raw->rbx, raw->rsi, raw->rdi,
			     raw->rbp, raw->rsp, raw->r8,  raw->r9,  raw->r10, raw->r11,
			     raw->r12, raw->r13, raw->r14, raw->r15, raw->rip };
	struct user_fpregs_struct wide;

	memset(bytes, 0, REGS_WIDEST);
	if (number < sizeof(words) / sizeof(*words))
		return memcpy(bytes, &words[number], sizeof(*words));
	if (number < DWARF_XMM0 || number > DWARF_ST0 + 1 ||
	    ptrace(PTRACE_GETFPREGS, tid, 0, &wide))
		return false;
	return memcpy(bytes,
		      number >= DWARF_ST0 ? &wide.st_space[4 * (number - DWARF_ST0)]
					  : &wide.xmm_space[4 * (number - DWARF_XMM0)],
		      REGS_WIDEST);
}

long regs_syscall(const struct regs *regs)
{
	return (int)regs->raw.orig_rax;
}

uint64_t regs_syscall_arg(const struct regs *regs, unsigned index)
{
	const struct user_regs_struct *raw = &regs->raw;
	uint64_t args[SYSCALL_ARGS] = { raw->rdi, raw->rsi, raw->rdx, raw->r10, raw->r8, raw->r9 };

	return args[index];
}

long regs_syscall_result(const struct regs *regs)
{
	return (long)regs->raw.rax;
}

void regs_set_syscall_result(struct regs *regs, long result)
{
	regs->raw.rax = result;
}

long regs_next_syscall(const struct regs *regs)
{
	return (int)regs->raw.rax;
}

uint64_t regs_strip(uint64_t addr)
{
	return addr;
}

uint64_t regs_trap_addr(const struct regs *regs)
{
	return regs->raw.rip - 1;
}

uint64_t regs_entry_sp(uint64_t caller_sp)
{
	return caller_sp - sizeof(uint64_t);
}

bool regs_read_alternate_stack(const struct regs *regs, int memory, uint64_t *start, uint64_t *size)
{
	stack_t stack;

	/* The kernel passes every handler its context, whether or not it asked for one. */
	if (!memory_read(memory, regs->raw.rdx + offsetof(ucontext_t, uc_stack), &stack,
			 sizeof(stack)))
		return false;
	*start = (uint64_t)stack.ss_sp;
	*size = stack.ss_size;
	return true;
}

bool regs_next_signal_frame(const uint8_t *bytes, size_t size, struct signal_frame *frame)
{
	struct {
		uint64_t sp, pc, flags;
		uint16_t cs, gs, fs, ss;
	} saved;

	for (size_t at = frame->pc_at; at + sizeof(saved) <= size; at += sizeof(uint64_t)) {
		memcpy(&saved, bytes + at, sizeof(saved));
		if (saved.cs != CODE_SEGMENT_64 || saved.gs || saved.fs ||
		    (saved.flags & FLAGS_ALWAYS_SET) != FLAGS_ALWAYS_SET ||
		    saved.flags & (uint64_t)(int64_t)FLAGS_NEVER_SET)
			continue;
		*frame = (struct signal_frame){ at + sizeof(saved.sp), saved.pc, saved.sp };
		return true;
	}
	return false;
}
