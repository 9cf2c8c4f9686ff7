/*
 * Every instruction is one word, so one that is not known here can still be moved as it is, unless
 * it is encoded among the branches.
 */
#include "disasm/decode/insn.h"

#include <elf.h>

#include <glib.h>
#include <string.h>

#include "disasm/decode/aarch64/encoding.h"

enum {
	FRAME_POINTER = 29,
	VECTOR_BITS = 8,
};

#define PACM 0xd50324ffU /* makes the next instruction sign or check with an address too */

const struct abi insn_abi = {
	.elf_machine = EM_AARCH64,
	.jump_slot_relocation = R_AARCH64_JUMP_SLOT,
	.got_relocation = R_AARCH64_GLOB_DAT,
	.irelative_relocation = R_AARCH64_IRELATIVE,
	.relative_relocation = R_AARCH64_RELATIVE,
	.absolute_relocation = R_AARCH64_ABS64,
	.stack_pointer = SP_OR_ZERO,
	.frame_pointer = FRAME_POINTER,
	.callee_saved = 0x7ff << 19, /* x19 to x29 */
	.jump_len = INSN_LEN,
	.disguised_jump_len = INSN_LEN,
	.trap_len = INSN_LEN,
	.trap = { 0x00, 0x00, 0x20, 0xd4 },
	.jump_reach = (128 << 20) - INSN_LEN,
	.reaches_data_further = true,
	.has_mapping_symbols = true,
	.syscall_number = 8,
	.syscall_arguments = { 0, 1, 2, 3, 4, 5 },
	.own_watched_syscall = -2,
	.dup2_syscall = -2,
};

static const struct form {
	uint32_t mask;
	uint32_t value;
	enum insn_kind kind;
} forms[] = {
	{ 0xfc000000, 0x14000000, INSN_JUMP },
	{ 0xfc000000, 0x94000000, INSN_CALL },
	{ 0xff000000, 0x54000000, INSN_BRANCH }, /* b.cond and bc.cond */
	{ 0x7c000000, 0x34000000, INSN_BRANCH }, /* cbz, tbz and their opposites */
	{ 0x7e000000, 0x74000000, INSN_BRANCH }, /* cb<cc>, cbb and cbh */
	{ 0xfefff000, 0xd61f0000, INSN_JUMP_INDIRECT }, /* these three, signed or not */
	{ 0xfefff000, 0xd63f0000, INSN_CALL_INDIRECT },
	{ 0xfffff000, 0xd65f0000, INSN_RETURN },
	{ 0xffc0001f, 0x5500001f, INSN_RETURN }, /* retaasppc and retabsppc */
	{ 0xffffffff, 0xd503201f, INSN_NOP },
	{ 0xffffff3f, 0xd503241f, INSN_LANDING }, /* bti */
	/* Signing may serve as a landing pad, and it and checking may use their own address. */
	{ 0xffffff3f, 0xd503233f, INSN_LANDING }, /* paciasp, autiasp, and with the other key */
	{ 0xffffdbff, 0xdac183fe, INSN_LANDING }, /* paciasppc, pacnbiasppc, likewise */
	{ 0xffc0001f, 0xf380001f, INSN_LANDING }, /* autiasppc, likewise */
	{ 0xffffffff, PACM, INSN_LANDING },
	{ 0xffe0001f, 0xd4000001, INSN_SYSCALL },
	{ 0xffe0001f, 0xd4200000, INSN_BREAKPOINT },
	{ 0xffe0001f, 0xd4400000, INSN_HALT },
	{ 0xffffffe0, 0xd51bd040, INSN_RING_REGISTER }, /* msr tpidr_el0 */
	{ 0xffff0000, 0x00000000, INSN_HALT }, /* udf */
	{ 0xfffeffff, 0x8b2463ff, INSN_LOAD_SP }, /* add sp, sp, x4 or x5: an unwinder lands */
};

static enum insn_kind kind_of(uint32_t word)
{
	if (IS_ADD_CONSTANT(word) && destination_of(word) == SP_OR_ZERO &&
	    source_of(word) != SP_OR_ZERO)
		return INSN_LOAD_SP;
	/* Most words are data processing, or loads and stores. */
	if (word & 0x08000000 && destination_of(word) < LINK)
		return INSN_PLAIN;
	for (size_t i = 0; i < G_N_ELEMENTS(forms); i++)
		if (IS(word, forms[i].mask, forms[i].value))
			return forms[i].kind;
	return INSN_PLAIN;
}

static int64_t branch_offset(uint32_t word, enum insn_kind kind)
{
	if (kind != INSN_BRANCH)
		return signed_field(word, 0, 26) * INSN_LEN;
	return signed_field(word, 5, branch_width(word)) * INSN_LEN;
}

/* The encodings of branches, less those of exceptions and system instructions. */
static bool is_among_branches(uint32_t word)
{
	return IS(word, 0x1c000000, 0x14000000) && !IS(word, 0xfe000000, 0xd4000000);
}

/* No probe may come between pacm and the next instruction, as it would before a retaa. */
static bool may_be_split(const uint8_t *bytes, uint64_t available)
{
	uint32_t pair[2] = { 0 };

	memcpy(pair, bytes, MIN(available, sizeof(pair)));
	return kind_of(pair[1]) != INSN_LANDING;
}

bool insn_decode(const uint8_t *bytes, uint64_t available, uint64_t vaddr, struct insn *insn)
{
	uint32_t word;

	if (available < INSN_LEN || vaddr % INSN_LEN)
		return false;
	memcpy(&word, bytes, sizeof(word));
	*insn = (struct insn){ .vaddr = vaddr, .len = INSN_LEN, .kind = kind_of(word) };
	if ((insn->kind == INSN_PLAIN && is_among_branches(word)) ||
	    (word == PACM && may_be_split(bytes, available)))
		return false;
	if (insn_has_direct_target(insn))
		insn->target = vaddr + branch_offset(word, insn->kind);
	else if (IS_ADR(word))
		insn->target = address_of(word, vaddr);
	else if (IS_LITERAL_LOAD(word))
		insn->target = vaddr + signed_field(word, 5, 19) * INSN_LEN;
	insn->takes_address = IS_ADR(word);
	insn->pc_relative = IS_ADR(word) || IS_LITERAL_LOAD(word);
	insn->stays = insn->kind == INSN_SYSCALL || insn->kind == INSN_BREAKPOINT ||
		      insn->kind == INSN_LANDING;
	insn->unlikely = field(word, 25, 4) < 4 && field(word, 25, 4) != 2;
	insn->opens_exclusive = IS(word, 0x3fc00000, 0x08400000);
	insn->closes_exclusive = IS(word, 0x3fc00000, 0x08000000);
	insn->saves_sp = IS(word, 0xffffffe0, 0x910003e0) && destination_of(word) < FRAME_POINTER;
	return true;
}

bool insn_reaches_far(const struct insn *insn)
{
	return insn->kind == INSN_JUMP;
}

uint32_t insn_register_bit(uint64_t number)
{
	if (number - DWARF_V0 < VECTOR_BITS)
		return 1U << (number - DWARF_V0 + FIRST_VECTOR_BIT);
	return number < FIRST_VECTOR_BIT ? 1U << number : 0;
}

uint64_t insn_register_of(uint32_t bits)
{
	unsigned bit = __builtin_ctz(bits);

	return bit < FIRST_VECTOR_BIT ? bit : bit - FIRST_VECTOR_BIT + DWARF_V0;
}
