/* A stopped thread's registers, by role. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/user.h>

#define SYSCALL_ARGS 6
#define NO_SYSCALL (-1)

struct regs {
	struct user_regs_struct raw;
	long tid; /* some architectures must go back to the thread for what `raw` lacks */
};

/* Both fail if the thread has gone. Reading also fails for 32-bit code. */
bool regs_read(int tid, struct regs *regs);
bool regs_write(int tid, const struct regs *regs);

/* No process maps this, so an unwinder can tell when it has needed such a register. */
#define REGS_UNKNOWN 0x4000
/* All but these two are REGS_UNKNOWN. */
struct regs regs_of_place(uint64_t sp, uint64_t pc);

uint64_t regs_pc(const struct regs *regs);
void regs_set_pc(struct regs *regs, uint64_t pc);
uint64_t regs_sp(const struct regs *regs);
void regs_set_sp(struct regs *regs, uint64_t sp);
/* The thread must be stopped. */
uint64_t regs_thread_pointer(const struct regs *regs);
uint64_t regs_ring(const struct regs *regs);
void regs_set_ring(struct regs *regs, uint64_t ring);
/* Whether the processor checks the stopped thread's returns against a stack of its own. */
bool regs_has_shadow_stack(int tid);

#define REGS_WIDEST 16
/* By its DWARF number. Those that `regs` lacks are read from the thread. */
bool regs_read_numbered(int tid, const struct regs *regs, uint64_t number,
			uint8_t bytes[REGS_WIDEST]);

/* The system call that the thread is in or is leaving, or NO_SYSCALL. */
long regs_syscall(const struct regs *regs);
uint64_t regs_syscall_arg(const struct regs *regs, unsigned index);
long regs_syscall_result(const struct regs *regs);
void regs_set_syscall_result(struct regs *regs, long result);
/* The system call that the registers are set up for. */
long regs_next_syscall(const struct regs *regs);
/* The si_code of a breakpoint's SIGTRAP. */
extern const int regs_trap_code;
/* Where the breakpoint that has just been hit lies. */
uint64_t regs_trap_addr(const struct regs *regs);
/* A function's stack pointer at entry, given its caller's after the return. */
uint64_t regs_entry_sp(uint64_t caller_sp);

/* A code address without the signature that the processor may have put in its high bits. */
uint64_t regs_strip(uint64_t addr);

/* DWARF numbers, for unwinding. */
struct regs_columns {
	unsigned count;
	unsigned sp;
	unsigned pc;
	unsigned return_address; /* the same as `pc` where calls push it */
	bool needs_rules; /* libunwind cannot be relied on */
};

extern const struct regs_columns regs_columns;

/* What a signal handler was entered with. `regs` are those at its first instruction. */
bool regs_read_alternate_stack(const struct regs *regs, int memory, uint64_t *start,
			       uint64_t *size);

/* The registers that a signal interrupted, as the kernel left them on the stack. */
struct signal_frame {
	size_t pc_at; /* an offset in the bytes searched */
	uint64_t pc;
	uint64_t sp;
};

/* Finds the next one after frame->pc_at, which starts at 0. `bytes` start at an aligned address. */
bool regs_next_signal_frame(const uint8_t *bytes, size_t size, struct signal_frame *frame);
