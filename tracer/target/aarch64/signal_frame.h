/* What the kernel pushes for a handler, as far as the end of its first record. */
#pragma once

#include <signal.h>
#include <stdint.h>

struct kernel_frame {
	siginfo_t info;
	uint64_t flags;
	uint64_t link;
	stack_t stack;
	uint64_t mask[16];
	_Alignas(16) uint64_t fault_address;
	uint64_t x[31];
	uint64_t sp;
	uint64_t pc;
	uint64_t pstate;
	_Alignas(16) struct fpsimd_context vectors;
	uint64_t last_record[2];
};
