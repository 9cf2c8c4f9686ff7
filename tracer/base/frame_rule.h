/* How to get from a frame to its caller's, in the simple form that compilers keep to. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* DWARF numbers: the general registers, and then the program counter, on any architecture. */
#define FRAME_RULE_REGISTERS 33

struct frame_rule {
	unsigned cfa_register;
	int64_t cfa_offset;
	int64_t saved_at[FRAME_RULE_REGISTERS]; /* from the CFA; 0 if it is not saved */
	bool is_signal_return;
	bool has_live_link; /* unless it is saved, the return address is still in its register */
};
