/* What each architecture's inspect.c has to work with. */
#pragma once

#include "disasm/decode/operands.h"

#define CONFIRMED_BITS 12

struct inspector {
	struct operands capstone;
	/* The same few instructions start and end most functions. */
	uint64_t confirmed[1 << CONFIRMED_BITS];
};
