/* See quick_count.S. */
#pragma once

#include <stdint.h>

extern const uint8_t quick_count_code[];

/* Offsets in that code. */
struct quick_count_layout {
	uint32_t pushed_one;
	uint32_t saved;
	uint32_t value; /* where the return address is loaded; a loop has a constant instead */
	uint32_t control; /* each of these three follows four bytes that are to be filled in */
	uint32_t slot;
	uint32_t key;
	uint32_t missed;
	uint32_t hit;
	uint32_t counted;
	uint32_t end;
};

extern const struct quick_count_layout quick_count_layout;
