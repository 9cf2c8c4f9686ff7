#include "tracer/target/regs.h"

#include <elf.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
/* After the C library's, which it would clash with otherwise. */
#include <asm/ptrace.h>

#include "tracer/target/aarch64/first_arg.h"
#include "tracer/target/aarch64/regset.h"
#include "tracer/target/aarch64/signal_frame.h"
#include "tracer/target/proc/memory.h"

enum {
	DWARF_SP = 31,
	DWARF_PC = 32,
	DWARF_V0 = 64,
	VECTORS = 32,
	ADDRESS_BITS = 48,
	NOTE_GUARDED_STACK = 0x410, /* NT_ARM_GCS */
	GUARDED_STACK_ENABLED = 1,
};

const int regs_trap_code = TRAP_BRKPT;
/* libunwind 1.6 stops at a signed return address. */
const struct regs_columns regs_columns = { DWARF_PC + 1, DWARF_SP, DWARF_PC, .return_address = 30,
					   .needs_rules = true };

bool regs_read(int tid, struct regs *regs)
{
	regs->tid = tid;
	return regset_read(tid, NT_PRSTATUS, &regs->raw, sizeof(regs->raw)) == sizeof(regs->raw);
}

bool regs_write(int tid, const struct regs *regs)
{
	return regset_write(tid, NT_PRSTATUS, &regs->raw, sizeof(regs->raw));
}

struct regs regs_of_place(uint64_t sp, uint64_t pc)
{
	struct regs regs = { 0 };

	for (size_t i = 0; i < sizeof(regs.raw.regs) / sizeof(*regs.raw.regs); i++)
		regs.raw.regs[i] = REGS_UNKNOWN;
	regs_set_sp(&regs, sp);
	regs_set_pc(&regs, pc);
	return regs;
}

uint64_t regs_pc(const struct regs *regs)
{
	return regs->raw.pc;
}

void regs_set_pc(struct regs *regs, uint64_t pc)
{
	regs->raw.pc = pc;
}

uint64_t regs_sp(const struct regs *regs)
{
	return regs->raw.sp;
}

void regs_set_sp(struct regs *regs, uint64_t sp)
{
	regs->raw.sp = sp;
}

/* No register is spare: a probe finds its ring in the directory. */
uint64_t regs_thread_pointer(const struct regs *regs)
{
	uint64_t pointer = 0;

	regset_read(regs->tid, NT_ARM_TLS, &pointer, sizeof(pointer));
	return pointer;
}

uint64_t regs_ring(const struct regs *regs G_GNUC_UNUSED)
{
	return 0;
}

void regs_set_ring(struct regs *regs G_GNUC_UNUSED, uint64_t ring G_GNUC_UNUSED)
{
}

bool regs_has_shadow_stack(int tid)
{
	struct {
		uint64_t enabled, locked, pointer;
	} stack;

	return regset_read(tid, NOTE_GUARDED_STACK, &stack, sizeof(stack)) &&
	       stack.enabled & GUARDED_STACK_ENABLED;
}

bool regs_read_numbered(int tid, const struct regs *regs, uint64_t number,
			uint8_t bytes[REGS_WIDEST])
{
	struct user_fpsimd_struct wide;

	memset(bytes, 0, REGS_WIDEST);
	/* sp and pc follow x30. */
	if (number <= DWARF_PC)
		return memcpy(bytes, (const char *)&regs->raw + number * sizeof(uint64_t),
			      sizeof(uint64_t));
	return number - DWARF_V0 < VECTORS && regset_read(tid, NT_PRFPREG, &wide, sizeof(wide)) &&
	       memcpy(bytes, &wide.vregs[number - DWARF_V0], REGS_WIDEST);
}

long regs_syscall(const struct regs *regs)
{
	int number = NO_SYSCALL;

	regset_read(regs->tid, NT_ARM_SYSTEM_CALL, &number, sizeof(number));
	return number;
}

uint64_t regs_syscall_arg(const struct regs *regs, unsigned index)
{
	return index || regs_syscall(regs) == NO_SYSCALL
		       ? regs->raw.regs[index]
		       : first_arg_recover((int)regs->tid, regs->raw.regs[0]);
}

long regs_syscall_result(const struct regs *regs)
{
	return (long)regs->raw.regs[0];
}

void regs_set_syscall_result(struct regs *regs, long result)
{
	regs->raw.regs[0] = result;
}

long regs_next_syscall(const struct regs *regs)
{
	return (int)regs->raw.regs[8];
}

uint64_t regs_trap_addr(const struct regs *regs)
{
	return regs->raw.pc;
}

uint64_t regs_entry_sp(uint64_t caller_sp)
{
	return caller_sp;
}

/* The signature lies above the address, whose width depends on the kernel's configuration. */
uint64_t regs_strip(uint64_t addr)
{
	uint64_t stack = (uintptr_t)__builtin_frame_address(0);

	return addr & UINT64_MAX >> MAX(__builtin_clzll(stack), 64 - ADDRESS_BITS);
}

bool regs_read_alternate_stack(const struct regs *regs, int memory, uint64_t *start, uint64_t *size)
{
	stack_t stack;

	if (!memory_read(memory, regs->raw.sp + offsetof(struct kernel_frame, stack), &stack,
			 sizeof(stack)))
		return false;
	*start = (uint64_t)stack.ss_sp;
	*size = stack.ss_size;
	return true;
}

bool regs_next_signal_frame(const uint8_t *bytes, size_t size, struct signal_frame *frame)
{
	struct {
		uint64_t sp, pc, pstate, padding;
		uint32_t magic, size;
	} saved;

	for (size_t at = frame->pc_at; at + sizeof(saved) <= size; at += sizeof(uint64_t)) {
		memcpy(&saved, bytes + at, sizeof(saved));
		if (saved.magic != FPSIMD_MAGIC || saved.size != sizeof(struct fpsimd_context))
			continue;
		*frame = (struct signal_frame){ at + sizeof(saved.sp), saved.pc, saved.sp };
		return true;
	}
	return false;
}
