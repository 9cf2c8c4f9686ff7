/*
 * Samples of running threads, from the kernel's CPU clock. There is a buffer for each processor,
 * and the threads and processes that a sampled thread starts are sampled too.
 */
#pragma once

#include <stddef.h>

#include "tracer/base/frame_rule.h"

struct cpu_sample {
	int tid;
	uint64_t ns; /* of CPU time that it stands for */
	bool is_in_kernel; /* the registers are still the program's */
	uint64_t regs[FRAME_RULE_REGISTERS]; /* by DWARF number */
	const uint8_t *stack; /* a copy, from the stack pointer up */
	size_t stack_size;
};

enum cpu_state {
	CPU_BLOCKED,
	CPU_RUNNABLE,
	CPU_RUNNING,
};

struct cpu_switch {
	uint64_t ts_ns;
	int tid;
	enum cpu_state state; /* from then on */
};

struct sampler;

/* `stack_size` may be 0. */
struct sampler *sampler_new(unsigned hz, unsigned stack_size);
/* This kind tells when threads come onto a processor and leave it, and takes no samples. */
struct sampler *sampler_new_for_switches(void);
void sampler_free(struct sampler *sampler);
/* errno says why not. */
bool sampler_add(struct sampler *sampler, int tid);
/* The sample's stack is good until the next call. */
bool sampler_next(struct sampler *sampler, struct cpu_sample *sample);
/* They are in order for each processor, but not overall. */
bool sampler_next_switch(struct sampler *sampler, struct cpu_switch *change);
/* The records that found their buffer full. */
uint64_t sampler_lost(const struct sampler *sampler);
/* An ordinary user gets no samples of the time that a thread spends in the kernel. */
bool sampler_sees_kernel(const struct sampler *sampler);
