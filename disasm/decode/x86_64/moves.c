#include "disasm/decode/moves.h"

#include "disasm/decode/x86_64/registers.h"

enum {
	DWARF_RSP = 7,
	DWARF_XMM0 = 17,
	VECTORS = 16,
	WORD = 8,
};

static const struct spot nowhere = { .reg = MOVES_NOWHERE };

static int number_of(unsigned reg)
{
	static const int numbers[] = { 0, 3, 2, 1, 4, 5, 6, 8, 9, 10, 11, 12, 13, 14, 15 };
	static const x86_reg vectors[] = { X86_REG_XMM0, X86_REG_YMM0, X86_REG_ZMM0 };

	for (size_t i = 0; i < G_N_ELEMENTS(vectors); i++)
		if (reg - vectors[i] < VECTORS)
			return DWARF_XMM0 + (int)(reg - vectors[i]);
	if (reg == X86_REG_RSP)
		return DWARF_RSP;
	return registers_index(reg) < 0 ? MOVES_NOWHERE : numbers[registers_index(reg)];
}

static struct spot spot_of(const cs_x86_op *operand)
{
	if (operand->type == X86_OP_REG)
		return (struct spot){ .reg = number_of(operand->reg) };
	if (operand->type != X86_OP_MEM || operand->mem.index || operand->mem.segment)
		return nowhere;
	return (struct spot){ number_of(operand->mem.base), true, operand->mem.disp };
}

static bool is_copy(const cs_insn *insn)
{
	static const char *const names[] = { "mov",    "movzx",	 "movsx",  "movsxd", "movd",
					     "movq",   "movss",	 "movsd",  "movaps", "movups",
					     "movapd", "movupd", "movdqa", "movdqu", NULL };
	const cs_x86 *x86 = &insn->detail->x86;

	for (int i = 0; i < x86->op_count; i++)
		if (x86->operands[i].type == X86_OP_REG &&
		    registers_is_high_byte(x86->operands[i].reg))
			return false;
	return x86->op_count == 2 &&
	       g_strv_contains(names, insn->mnemonic + (*insn->mnemonic == 'v'));
}

static unsigned size_of_copy(const cs_insn *insn)
{
	const cs_x86_op *operands = insn->detail->x86.operands;
	unsigned most = g_str_has_suffix(insn->mnemonic, "ss")	 ? sizeof(float)
			: g_str_has_suffix(insn->mnemonic, "sd") ? sizeof(double)
								 : UINT8_MAX;

	return MIN(MIN(operands[0].size, operands[1].size), most);
}

/* Whatever it writes is unknown. */
static int read_other(const struct operands *reader, struct move *moves)
{
	const cs_x86 *x86 = &reader->insn->detail->x86;
	uint8_t read_count, written_count;
	cs_regs read, written;
	int count = 0;

	if (x86->prefix[0] || cs_regs_access(reader->handle, reader->insn, read, &read_count,
					     written, &written_count) != CS_ERR_OK)
		return -1;
	if (x86->op_count)
		moves[count++] = (struct move){ MOVE_COPY, spot_of(x86->operands), nowhere,
						.size = x86->operands->size };
	for (uint8_t i = 0; i < written_count; i++) {
		if (count == MOVES_MOST)
			return -1;
		moves[count++] = (struct move){ .to.reg = number_of(written[i]), .from = nowhere };
	}
	return count;
}

int moves_read(struct operands *reader, const struct code *code, const struct insn *insn,
	       struct move moves[MOVES_MOST])
{
	if (!operands_read(reader, code, insn))
		return -1;
	const cs_x86_op *first = reader->insn->detail->x86.operands, *second = first + 1;
	const struct spot sp = { .reg = DWARF_RSP };
	bool has_constant = reader->insn->detail->x86.op_count == 2 && second->type == X86_OP_IMM;
	bool is_whole = first->type == X86_OP_REG && first->size == WORD;
	unsigned id = reader->insn->id;

	if (id == X86_INS_CMP || id == X86_INS_TEST)
		return 0;
	/* LLVM makes room for one variable in this way. */
	if (id == X86_INS_PUSH && is_whole && first->reg == X86_REG_RAX) {
		*moves = (struct move){ MOVE_ADD, sp, sp, .number = -WORD };
		return 1;
	}
	if (id == X86_INS_PUSH) {
		moves[0] = (struct move){
			MOVE_COPY, { DWARF_RSP, true, -WORD }, spot_of(first), .size = WORD
		};
		moves[1] = (struct move){ MOVE_ADD, sp, sp, .number = -WORD };
		return 2;
	}
	if (is_whole && has_constant &&
	    (id == X86_INS_ADD || id == X86_INS_SUB || id == X86_INS_MOV))
		*moves = (struct move){ MOVE_ADD, spot_of(first),
					id == X86_INS_MOV ? nowhere : spot_of(first),
					.number = id == X86_INS_SUB ? -second->imm : second->imm };
	else if (is_whole && id == X86_INS_LEA)
		*moves = (struct move){ MOVE_ADD,
					spot_of(first),
					{ .reg = spot_of(second).reg },
					.number = second->mem.disp };
	else if (id == X86_INS_AND && has_constant && second->imm == 1 && first->type == X86_OP_REG)
		*moves = (struct move){ MOVE_LOW_BIT, spot_of(first), spot_of(first), .size = 1 };
	else if (is_copy(reader->insn))
		*moves = (struct move){ MOVE_COPY, spot_of(first), spot_of(second),
					.size = size_of_copy(reader->insn) };
	else
		return read_other(reader, moves);
	return 1;
}
