#include "tracer/image/dwarf/locations.h"

#include "disasm/decode/insn.h"
#include "tracer/image/convention.h"
#include "tracer/image/dwarf/dies.h"

static bool counts_from_cfa(Dwarf_Die *function)
{
	Dwarf_Attribute attribute;
	Dwarf_Op *ops;
	size_t count;

	return !dwarf_getlocation(dwarf_attr(function, DW_AT_frame_base, &attribute), &ops,
				  &count) &&
	       count == 1 && ops->atom == DW_OP_call_frame_cfa;
}

/* Go's convention uses other registers, and its DWARF describes them from the first instruction. */
static bool is_go(Dwarf_Die *function)
{
	Dwarf_Die unit;

	return dwarf_diecu(function, &unit, NULL, NULL) && dwarf_srclang(&unit) == DW_LANG_Go;
}

static bool is_constant(const Dwarf_Op *op, uint64_t *number)
{
	bool is_literal = op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31;

	*number = is_literal ? (uint64_t)op->atom - DW_OP_lit0 : op->number;
	return is_literal || (op->atom >= DW_OP_const1u && op->atom <= DW_OP_consts);
}

/* LLVM describes a one-bit value as its register, and the masks that leave that bit. */
static bool read_masked(const Dwarf_Op *ops, size_t count, struct piece *piece)
{
	uint64_t mask = UINT64_MAX, number;

	if (count < 4 || count % 2 || ops->atom < DW_OP_breg0 || ops->atom > DW_OP_breg31 ||
	    ops->number || ops[count - 1].atom != DW_OP_stack_value)
		return false;
	for (size_t i = 1; i + 1 < count; i += 2)
		mask &= is_constant(&ops[i], &number) && ops[i + 1].atom == DW_OP_and ? number : 0;
	*piece = (struct piece){ PLACE_REGISTER, ops->atom - DW_OP_breg0, piece->offset,
				 piece->size, true };
	return mask == 1 && piece->size == 1 && convention_carries_arguments(piece->where);
}

/* Any other register, or the function's own frame, is filled only by its prologue. */
static bool read_piece(const Dwarf_Op *ops, size_t count, Dwarf_Die *function, struct piece *piece)
{
	unsigned atom = count ? ops->atom : DW_OP_nop;

	if (count == 1 && (atom == DW_OP_regx || (atom >= DW_OP_reg0 && atom <= DW_OP_reg31))) {
		piece->place = PLACE_REGISTER;
		piece->where = atom == DW_OP_regx ? ops->number : atom - DW_OP_reg0;
		return (convention_carries_arguments(piece->where) || is_go(function)) &&
		       piece->size <= sizeof(uint64_t);
	}
	if (count == 1 && atom == DW_OP_call_frame_cfa) {
		piece->place = PLACE_STACK;
		piece->where = insn_abi.entry_cfa_offset;
		return true;
	}
	if (read_masked(ops, count, piece))
		return true;
	if (count == 1 && atom == DW_OP_fbreg && (int64_t)ops->number >= 0) {
		piece->place = PLACE_STACK;
		piece->where = ops->number + insn_abi.entry_cfa_offset;
		return counts_from_cfa(function);
	}
	if (count != 2 || ops[1].atom != DW_OP_stack_value || piece->size > sizeof(uint64_t))
		return false;
	*piece = (struct piece){ PLACE_CONSTANT, .offset = piece->offset, .size = piece->size };
	return is_constant(ops, &piece->where);
}

static void read_pieces(const Dwarf_Op *ops, size_t count, Dwarf_Die *function,
			struct parameter *parameter)
{
	uint64_t offset = 0;

	for (size_t first = 0, end; first < count && parameter->piece_count < PARAMETER_MAX_PIECES;
	     first = end + 1) {
		for (end = first; end < count && ops[end].atom != DW_OP_piece; end++)
			if (ops[end].atom == DW_OP_bit_piece)
				return;
		struct piece piece = { .offset = offset,
				       .size = end < count ? ops[end].number
							   : parameter->type->size };

		if (piece.size > parameter->type->size - offset)
			return;
		if (read_piece(ops + first, end - first, function, &piece))
			parameter->pieces[parameter->piece_count++] = piece;
		offset += piece.size;
	}
}

static bool find_expression(Dwarf_Die *die, uint64_t entry, Dwarf_Op **ops, size_t *count)
{
	Dwarf_Attribute attribute;
	Dwarf_Addr base, start, end;

	if (!dwarf_attr(die, DW_AT_location, &attribute))
		return false;
	/* An empty range counts: it holds the value from before an assignment that took no code. */
	for (ptrdiff_t at = 0;
	     (at = dwarf_getlocations(&attribute, at, &base, &start, &end, ops, count)) > 0;)
		if (start == entry || (start < entry && entry < end))
			return *count;
	return false;
}

static bool is_behind_argument(const Dwarf_Op *ops, size_t count)
{
	return count == 1 && ops->atom >= DW_OP_breg0 && ops->atom <= DW_OP_breg31 &&
	       !ops->number && convention_carries_arguments(ops->atom - DW_OP_breg0);
}

bool locations_is_indirect(Dwarf_Die *die, uint64_t entry)
{
	Dwarf_Op *ops;
	size_t count;

	return find_expression(die, entry, &ops, &count) &&
	       (is_behind_argument(ops, count) ||
		(count == 2 && ops->atom == DW_OP_fbreg && ops[1].atom == DW_OP_deref));
}

bool locations_is_in_frame(Dwarf_Die *die, uint64_t entry)
{
	Dwarf_Op *ops;
	size_t count;

	return find_expression(die, entry, &ops, &count) &&
	       (ops->atom == DW_OP_fbreg || ops->atom == DW_OP_breg0 + insn_abi.stack_pointer) &&
	       ops[count - 1].atom != DW_OP_stack_value;
}

static bool read_constant(Dwarf_Die *die, Dwarf_Word *constant)
{
	Dwarf_Attribute attribute;
	Dwarf_Block bytes;

	*constant = 0;
	if (!dwarf_attr(die, DW_AT_const_value, &attribute))
		return false;
	if (dwarf_formblock(&attribute, &bytes))
		return !dwarf_formudata(&attribute, constant);
	return bytes.length <= sizeof(*constant) && memcpy(constant, bytes.data, bytes.length);
}

void locations_read(Dwarf_Die *die, Dwarf_Die *function, uint64_t entry,
		    struct parameter *parameter)
{
	Dwarf_Word constant;
	Dwarf_Op *ops;
	size_t count;

	if (!find_expression(die, entry, &ops, &count)) {
		if (!parameter->is_indirect && parameter->type->size <= sizeof(constant) &&
		    read_constant(die, &constant))
			parameter->pieces[parameter->piece_count++] =
				(struct piece){ PLACE_CONSTANT, constant, 0,
						.size = parameter->type->size };
	} else if (!parameter->is_indirect) {
		read_pieces(ops, count, function, parameter);
	} else if (is_behind_argument(ops, count)) {
		parameter->pieces[parameter->piece_count++] =
			(struct piece){ PLACE_REGISTER, ops->atom - DW_OP_breg0, 0,
					.size = sizeof(void *) };
	}
}
