/* What a system call that a thread is about to make would mean for its probes. */
#pragma once

#include <sys/mman.h>

#include "tracer/target/regs.h"

/* Older headers lack it. */
#ifndef MFD_NOEXEC_SEAL
#define MFD_NOEXEC_SEAL 8U
#endif

enum syscall_effect {
	EFFECT_NONE,
	EFFECT_MAPS_CODE,
	EFFECT_UNMAPS,
	EFFECT_SIGTRAP_ACTION,
	EFFECT_SIGNAL_MASK,
	EFFECT_RING_REGISTER,
	EFFECT_NO_TICKS,
	EFFECT_FILTER,
	EFFECT_STRICT_FILTER,
	EFFECT_SHADOW_STACK,
	EFFECT_OWN_TRACER,
	EFFECT_TRACES_ANOTHER,
	EFFECT_NAMES_THREAD,
	EFFECT_UNDUMPABLE,
	EFFECT_OWN_FAULTS,
	EFFECT_EXEC,
	EFFECT_WRITE,
	EFFECT_CLOSES,
	EFFECT_REPLACES, /* the descriptor that is its second argument */
};

/* As the kernel takes it. */
struct signal_action {
	uint64_t handler;
	uint64_t flags;
	uint64_t restorer;
	uint64_t mask;
};

/* The length of the instruction that makes a system call. */
extern const unsigned syscalls_insn_len;

/* `number` receives the call that the registers are set up for. */
enum syscall_effect syscalls_effect(const struct regs *regs, long *number);

struct clone_request {
	uint64_t flags;
	bool has_new_stack;
};

/* Of the call that the thread is in. */
bool syscalls_is_clone(const struct regs *regs);
struct clone_request syscalls_clone_request(const struct regs *regs, int tid);

/* These two are for the calls that only one architecture has. */
enum syscall_effect syscalls_own_effect(long number, int first);
uint64_t syscalls_own_clone_flags(long number);

/* The last call that a thread was woken from, for a kernel that does not keep it. Zero at first. */
struct interruption {
	uint64_t pc; /* after the call */
	uint64_t sp;
	uint64_t first_arg;
	bool is_hidden;
};

/*
 * Makes a call that failed with EINTR start again, unless a handler runs. `signal` is the one about
 * to be delivered, or 0. True if the registers changed.
 */
bool syscalls_hide_interruption(struct regs *regs, int signal, struct interruption *last);
/* Whether the stop has woken the thread from a call in which it slept. */
bool syscalls_is_interrupted(const struct regs *regs);
/* The number of the call that a pause has interrupted, or NO_SYSCALL. */
long syscalls_interrupted(const struct regs *regs);
