#include "disasm/decode/inspect.h"

#include "disasm/decode/aarch64/encoding.h"
#include "disasm/decode/aarch64/fetch.h"
#include "disasm/decode/inspector.h"

enum {
	SYSCALL_NUMBER = 8,
	FRAME_POINTER = 29,
};

const cs_arch operands_arch = CS_ARCH_ARM64;
const cs_mode operands_mode = CS_MODE_ARM;

static const cs_arm64 *disassemble(struct inspector *inspector, const struct code *code,
				   const struct insn *insn)
{
	const cs_detail *detail = operands_read(&inspector->capstone, code, insn);

	return detail ? &detail->arm64 : NULL;
}

/* Lengths are fixed, and insn_decode() has refused any branch that it does not know. */
bool inspect_confirms(struct inspector *inspector G_GNUC_UNUSED,
		      const struct code *code G_GNUC_UNUSED, const struct insn *insn G_GNUC_UNUSED)
{
	return true;
}

static bool is_register(const cs_arm64_op *operand, unsigned number)
{
	if (operand->type != ARM64_OP_REG)
		return false;
	if (number >= FRAME_POINTER)
		return operand->reg == (number == LINK ? ARM64_REG_X30 : ARM64_REG_X29);
	return operand->reg == ARM64_REG_X0 + number || operand->reg == ARM64_REG_W0 + number;
}

/* Capstone 4 is often wrong about what is written, so this goes by the operand's place. */
static bool writes(const struct inspector *inspector, const struct insn *insn, unsigned number)
{
	const cs_arm64 *arm = &inspector->capstone.insn->detail->arm64;
	const char *name = inspector->capstone.insn->mnemonic;

	if (insn->kind == INSN_BRANCH || g_str_has_prefix(name, "st") || strstr(name, "cm") ||
	    g_str_equal(name, "tst"))
		return false;
	return (arm->op_count && is_register(arm->operands, number)) ||
	       (g_str_has_prefix(name, "ldp") && is_register(arm->operands + 1, number));
}

/* The instruction that gives a register its value, following plain copies; or `end`. */
static const struct insn *find_origin(struct inspector *inspector, const struct code *code,
				      unsigned number, const struct insn *insn,
				      const struct insn *end)
{
	for (; insn < end && !insn_is_call(insn) && insn->kind != INSN_SYSCALL; insn++) {
		uint32_t word = word_at(code, insn->vaddr);

		if (!disassemble(inspector, code, insn) || !writes(inspector, insn, number))
			continue;
		if (!IS(word, 0x7fe0ffe0, 0x2a0003e0))
			return insn;
		number = field(word, 16, 5);
	}
	return end;
}

enum jump_origin inspect_jump(struct inspector *inspector, const struct code *code,
			      const struct insn *jump, const struct insn *lead_up, size_t count,
			      uint64_t *label)
{
	const struct insn *end = lead_up + count;
	const struct insn *origin =
		find_origin(inspector, code, source_of(word_at(code, jump->vaddr)), lead_up, end);

	if (origin == end)
		return JUMP_POINTER;
	uint32_t word = word_at(code, origin->vaddr);
	bool is_sum = IS(word, 0x9f000000, 0x8b000000);
	const struct insn *base = find_origin(inspector, code, source_of(word), origin + 1, end);
	uint32_t base_word = base == end ? 0 : word_at(code, base->vaddr);

	*label = IS_ADR(word)  ? origin->target
		 : base == end ? 0
			       : address_of(base_word, base->vaddr);
	if (IS_ADR(word))
		return JUMP_LABEL;
	if (is_sum)
		return IS_ADR(base_word) ? JUMP_FROM_LABEL : JUMP_COMPUTED;
	if (!IS_ADRP(base_word) || !(IS_LOAD_AT_OFFSET(word) || IS_ADD_CONSTANT(word)))
		return JUMP_POINTER;
	*label += field(word, 10, 12) * (IS_ADD_CONSTANT(word) ? 1 : sizeof(uint64_t));
	return IS_ADD_CONSTANT(word) ? JUMP_LABEL : JUMP_SLOT;
}

/* A jump is one instruction long here, so it fits even where every instruction is pinned. */
struct jump_offset inspect_offset(struct inspector *inspector G_GNUC_UNUSED,
				  const struct code *code G_GNUC_UNUSED,
				  const struct insn *jump G_GNUC_UNUSED,
				  const struct insn *lead_up G_GNUC_UNUSED,
				  size_t count G_GNUC_UNUSED)
{
	return (struct jump_offset){ .source = OFFSET_UNKNOWN };
}

long inspect_syscall_number(struct inspector *inspector, const struct code *code,
			    const struct insn *lead_up, size_t count)
{
	const struct insn *origin =
		find_origin(inspector, code, SYSCALL_NUMBER, lead_up, lead_up + count);
	uint32_t word = origin == lead_up + count ? 0 : word_at(code, origin->vaddr);

	return IS(word, 0x7fe00000, 0x52800000) ? (long)field(word, 5, 16) : SYSCALL_UNKNOWN;
}

enum frame_step inspect_frame_step(struct inspector *inspector G_GNUC_UNUSED,
				   const struct code *code, const struct insn *insn)
{
	uint32_t word = word_at(code, insn->vaddr);

	/* stp with a pre-index, or sub, of sp. No runtime here knows an epilogue by its bytes. */
	if (IS(word, 0xffc003e0, 0xa98003e0) || IS(word, 0xff8003ff, 0xd10003ff))
		return FRAME_GROW;
	return FRAME_NONE;
}
