/* What one instruction copies where. Each architecture has its own moves.c. */
#pragma once

#include "disasm/decode/operands.h"

#define MOVES_MOST 4
#define MOVES_NOWHERE (-1)

/* A register by its DWARF number, or the memory at an offset from it. */
struct spot {
	int reg;
	bool is_memory;
	int64_t offset;
};

enum move_kind {
	MOVE_COPY, /* `size` bytes; from nowhere, they are unknown */
	MOVE_ADD, /* of `number` to a register, or to nowhere */
	MOVE_LOW_BIT, /* is all that is kept of a register */
};

struct move {
	enum move_kind kind;
	struct spot to;
	struct spot from;
	unsigned size;
	int64_t number;
};

/* Returns how many there are, in order; or -1 if it may do more than they could say. */
int moves_read(struct operands *reader, const struct code *code, const struct insn *insn,
	       struct move moves[MOVES_MOST]);
