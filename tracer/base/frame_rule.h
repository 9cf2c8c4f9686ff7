/* How to get from a frame to its caller's, in the simple form that compilers keep to. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* DWARF numbers: the general registers, and then the return address. */
#define FRAME_RULE_REGISTERS 17

struct frame_rule {
	unsigned cfa_register;
	int64_t cfa_offset;
	int64_t saved_at[FRAME_RULE_REGISTERS]; /* from the CFA; 0 if it is not saved */
	bool is_signal_return;
};
