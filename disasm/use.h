/* What one instruction does with the registers that carry values, and with the stack. */
#pragma once

#include "disasm/code.h"
#include "disasm/insn.h"

struct use {
	uint32_t surely_read; /* both by insn_register_bit() */
	uint32_t maybe_written;
	int base; /* of its memory operand: the stack or frame pointer, or else CFA_UNKNOWN */
	int64_t offset;
	unsigned words; /* that it covers there */
};

struct use_reader;

struct use_reader *use_open(void);
void use_close(struct use_reader *reader);
/* False if Capstone does not know it. */
bool use_read(struct use_reader *reader, const struct code *code, const struct insn *insn,
	      struct use *use);
