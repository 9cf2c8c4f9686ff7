#include "disasm/prologue.h"

#include "disasm/decode/moves.h"

enum {
	REGISTERS = 96,
	WIDEST = 16,
	MOST_INSNS = 256,
	MOST_STORED = 64, /* bytes, by one instruction */
};

struct content {
	struct byte_origin bytes[WIDEST];
	bool is_in_frame; /* it holds the address that is `offset` from PROLOGUE_FRAME */
	int64_t offset;
};

struct slot {
	struct byte_origin first;
	struct byte_origin latest;
};

struct prologue {
	struct content registers[REGISTERS];
	GHashTable *slots; /* by offset */
	struct content stack_pointer; /* at its lowest */
	struct content frame_pointer; /* as it was first set */
	bool has_arrived;
};

static struct slot *slot_at(const struct prologue *prologue, int64_t offset)
{
	return g_hash_table_lookup(prologue->slots, GSIZE_TO_POINTER(offset));
}

/* The register that this has held whole since the entry, or MOVES_NOWHERE. */
static int whole_register(const struct content *content)
{
	for (int i = 0; i < (int)sizeof(uint64_t); i++)
		if (content->bytes[i].kind != ORIGIN_REGISTER || content->bytes[i].offset != i ||
		    content->bytes[i].reg != content->bytes->reg || content->bytes[i].is_low_bit)
			return MOVES_NOWHERE;
	return content->bytes->reg;
}

static struct byte_origin load(const struct prologue *prologue, struct spot from, unsigned byte)
{
	const struct content *base = &prologue->registers[from.reg];
	int64_t offset = (base->is_in_frame ? base->offset : 0) + from.offset + byte;
	const struct slot *slot = base->is_in_frame ? slot_at(prologue, offset) : NULL;
	int pointer = base->is_in_frame ? PROLOGUE_FRAME : whole_register(base);

	if (!from.is_memory)
		return base->bytes[byte];
	if (slot)
		return slot->latest;
	if (pointer == MOVES_NOWHERE || offset != (int32_t)offset ||
	    (base->is_in_frame && offset < 0))
		return (struct byte_origin){ 0 };
	return (struct byte_origin){ ORIGIN_MEMORY, false, (int16_t)pointer, (int32_t)offset };
}

static void store(struct prologue *prologue, int64_t offset, struct byte_origin origin)
{
	struct slot *slot = slot_at(prologue, offset);

	if (slot)
		slot->latest = origin;
	else
		g_hash_table_insert(prologue->slots, GSIZE_TO_POINTER(offset),
				    g_memdup2(&(struct slot){ origin, origin }, sizeof(*slot)));
}

static struct content result_of(const struct prologue *prologue, const struct move *move)
{
	struct content result = { 0 };

	if (move->from.reg == MOVES_NOWHERE)
		return result;
	const struct content *source = &prologue->registers[move->from.reg];

	if (move->kind == MOVE_ADD && !move->number)
		return *source;
	for (unsigned i = 0; i < MIN(move->size, WIDEST); i++)
		result.bytes[i] = load(prologue, move->from, i);
	result.bytes->is_low_bit |= move->kind == MOVE_LOW_BIT;
	result.is_in_frame = source->is_in_frame && !move->from.is_memory &&
			     (move->kind == MOVE_ADD || move->size == sizeof(uint64_t));
	result.offset = source->offset + move->number;
	return result;
}

static void apply(struct prologue *prologue, const struct move *move)
{
	if (move->to.reg == MOVES_NOWHERE)
		return;
	struct content result = result_of(prologue, move), *to = &prologue->registers[move->to.reg];

	if (move->to.is_memory) {
		for (unsigned i = 0; to->is_in_frame && i < MIN(move->size, MOST_STORED); i++)
			store(prologue, to->offset + move->to.offset + i,
			      i < WIDEST ? result.bytes[i] : (struct byte_origin){ 0 });
		return;
	}
	*to = result;
	if (move->to.reg == insn_abi.stack_pointer &&
	    (!to->is_in_frame || to->offset < prologue->stack_pointer.offset))
		prologue->stack_pointer = *to;
	if (move->to.reg == insn_abi.frame_pointer && !prologue->frame_pointer.is_in_frame)
		prologue->frame_pointer = *to;
}

static bool take(struct prologue *prologue, struct operands *reader, const struct code *code,
		 const struct insn *insn)
{
	struct move moves[MOVES_MOST];
	int count = insn->kind == INSN_NOP || insn->kind == INSN_LANDING ? 0
		    : insn->kind == INSN_PLAIN ? moves_read(reader, code, insn, moves)
					       : -1;

	for (int i = 0; i < count; i++) {
		/* That is the epilogue, after which the stack pointer tells nothing. */
		if (moves[i].to.reg == insn_abi.stack_pointer &&
		    moves[i].from.reg == MOVES_NOWHERE && !moves[i].to.is_memory && count > 1)
			return false;
		apply(prologue, &moves[i]);
	}
	return count >= 0;
}

struct prologue *prologue_follow(const struct code *code, struct extent function, uint64_t until)
{
	struct prologue *prologue = g_new0(struct prologue, 1);
	struct operands reader = operands_open();
	uint64_t at = function.vaddr;
	struct insn insn;

	prologue->slots = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	for (int reg = 0; reg < REGISTERS; reg++)
		for (int i = 0; i < WIDEST; i++)
			prologue->registers[reg].bytes[i] =
				(struct byte_origin){ ORIGIN_REGISTER, false, (int16_t)reg, i };
	prologue->stack_pointer = prologue->registers[insn_abi.stack_pointer] =
		(struct content){ .is_in_frame = true };
	for (int i = 0; i < MOST_INSNS && at != until && at - function.vaddr < function.size &&
			code_decode(code, at, &insn) && take(prologue, &reader, code, &insn);
	     i++)
		at = insn_end(&insn);
	prologue->has_arrived = at == until;
	operands_close(&reader);
	return prologue;
}

void prologue_free(struct prologue *prologue)
{
	if (prologue)
		g_hash_table_unref(prologue->slots);
	g_free(prologue);
}

bool prologue_frame_offset(const struct prologue *prologue, int reg, int64_t *offset)
{
	const struct content *base =
		reg == insn_abi.stack_pointer ? &prologue->stack_pointer : &prologue->frame_pointer;

	*offset = base->offset;
	return base->is_in_frame &&
	       (reg == insn_abi.stack_pointer || reg == insn_abi.frame_pointer);
}

struct byte_origin prologue_stored(const struct prologue *prologue, int64_t offset)
{
	const struct slot *slot = slot_at(prologue, offset);

	if (slot)
		return slot->first;
	/* What the caller left on the stack may stay there. */
	return (struct byte_origin){ offset >= insn_abi.entry_cfa_offset && offset <= INT32_MAX
					     ? ORIGIN_MEMORY
					     : ORIGIN_UNKNOWN,
				     false, PROLOGUE_FRAME, (int32_t)offset };
}

struct byte_origin prologue_held(const struct prologue *prologue, int reg, unsigned byte)
{
	return prologue->has_arrived && reg < REGISTERS && byte < WIDEST
		       ? prologue->registers[reg].bytes[byte]
		       : (struct byte_origin){ 0 };
}
