#include "disasm/decode/inspect.h"

#include "disasm/decode/inspector.h"
#include "disasm/decode/x86_64/offsets.h"
#include "disasm/decode/x86_64/registers.h"

const cs_arch operands_arch = CS_ARCH_X86;
const cs_mode operands_mode = CS_MODE_64;

static const cs_x86 *disassemble(struct inspector *inspector, const struct code *code,
				 const struct insn *insn)
{
	const cs_detail *detail = operands_read(&inspector->capstone, code, insn);

	return detail ? &detail->x86 : NULL;
}

static bool in_group(const struct inspector *inspector, unsigned group)
{
	return cs_insn_group(inspector->capstone.handle, inspector->capstone.insn, group);
}

static bool agrees(struct inspector *inspector, const struct code *code, const struct insn *insn)
{
	return !disassemble(inspector, code, insn) ||
	       (inspector->capstone.insn->size == insn->len &&
		in_group(inspector, CS_GRP_RET) == (insn->kind == INSN_RETURN) &&
		in_group(inspector, CS_GRP_CALL) == insn_is_call(insn) &&
		(!in_group(inspector, CS_GRP_JUMP) || insn_is_direct_jump(insn) ||
		 insn->kind == INSN_JUMP_INDIRECT));
}

bool inspect_confirms(struct inspector *inspector, const struct code *code, const struct insn *insn)
{
	uint64_t available, key = 0;
	const uint8_t *bytes = code_bytes(code->texts, insn->vaddr, &available);
	bool is_evex = bytes[insn->opcode_at] == 0x62;
	/* A displacement, and whatever follows it, affects neither the length nor the kind. */
	size_t len = insn->relative_at ?: insn->len;

	if (is_evex || insn->kind == INSN_HALT)
		return true;
	if (len >= sizeof(key))
		return agrees(inspector, code, insn);
	memcpy(&key, bytes, len);
	key = key << 8 | insn->len;
	uint64_t *known =
		&inspector->confirmed[key * UINT64_C(0x9e3779b97f4a7c15) >> (64 - CONFIRMED_BITS)];

	if (*known != key && agrees(inspector, code, insn))
		*known = key;
	return *known == key;
}

/* Leaves the inspector on the instruction that gives `reg` its value, following plain copies. */
static const struct insn *find_origin(struct inspector *inspector, const struct code *code,
				      x86_reg reg, const struct insn *lead_up, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		const cs_x86 *x86 = disassemble(inspector, code, &lead_up[i]);

		if (!x86 || insn_is_call(&lead_up[i]) || lead_up[i].kind == INSN_SYSCALL)
			return NULL;
		if (!registers_is_written(&inspector->capstone, reg))
			continue;
		if (inspector->capstone.insn->id != X86_INS_MOV ||
		    x86->operands[1].type != X86_OP_REG || x86->operands[1].size < 4)
			return &lead_up[i];
		reg = registers_whole(x86->operands[1].reg);
	}
	return NULL;
}

enum jump_origin inspect_jump(struct inspector *inspector, const struct code *code,
			      const struct insn *jump, const struct insn *lead_up, size_t count,
			      uint64_t *label)
{
	const cs_x86 *x86 = disassemble(inspector, code, jump);

	if (!x86)
		return JUMP_COMPUTED;
	if (x86->operands[0].type != X86_OP_REG)
		return JUMP_POINTER;
	const struct insn *origin =
		find_origin(inspector, code, x86->operands[0].reg, lead_up, count);

	if (!origin)
		return JUMP_POINTER;
	*label = origin->target;
	switch (inspector->capstone.insn->id) {
	case X86_INS_LEA:
		return origin->pc_relative ? JUMP_LABEL : JUMP_COMPUTED;
	case X86_INS_ADD:
	case X86_INS_SUB:
		return JUMP_COMPUTED;
	default:
		return JUMP_POINTER;
	}
}

struct jump_offset inspect_offset(struct inspector *inspector, const struct code *code,
				  const struct insn *jump, const struct insn *lead_up, size_t count)
{
	return offsets_find(&inspector->capstone, code, jump, lead_up, count);
}

long inspect_syscall_number(struct inspector *inspector, const struct code *code,
			    const struct insn *lead_up, size_t count)
{
	if (!find_origin(inspector, code, X86_REG_RAX, lead_up, count))
		return SYSCALL_UNKNOWN;
	const cs_x86_op *operands = inspector->capstone.insn->detail->x86.operands;

	if (operands[0].size < 4)
		return SYSCALL_UNKNOWN;
	if (inspector->capstone.insn->id == X86_INS_MOV && operands[1].type == X86_OP_IMM)
		return operands[1].imm;
	if (inspector->capstone.insn->id == X86_INS_XOR && operands[1].type == X86_OP_REG &&
	    operands[0].reg == operands[1].reg)
		return 0;
	return SYSCALL_UNKNOWN;
}

static bool is_register(const cs_x86_op *operand, x86_reg reg)
{
	return operand->type == X86_OP_REG && operand->reg == reg;
}

enum frame_step inspect_frame_step(struct inspector *inspector, const struct code *code,
				   const struct insn *insn)
{
	const cs_x86 *x86 = disassemble(inspector, code, insn);

	if (!x86 || !x86->op_count)
		return FRAME_NONE;
	bool sets_sp = is_register(x86->operands, X86_REG_RSP);

	switch (inspector->capstone.insn->id) {
	case X86_INS_PUSH:
		return x86->operands->type == X86_OP_REG ? FRAME_GROW : FRAME_NONE;
	case X86_INS_POP:
		return FRAME_POP;
	case X86_INS_SUB:
		return sets_sp ? FRAME_GROW : FRAME_NONE;
	case X86_INS_ADD:
		return sets_sp ? FRAME_RELEASE : FRAME_NONE;
	case X86_INS_LEA:
	case X86_INS_MOV:
		if (sets_sp)
			return FRAME_RELEASE;
		if (is_register(x86->operands, X86_REG_RBP))
			return FRAME_POINT;
		return is_register(x86->operands + 1, X86_REG_RBP) ? FRAME_SAVE : FRAME_NONE;
	default:
		return FRAME_NONE;
	}
}
