#include "tracer/image/dwarf/spills.h"

#include "disasm/decode/insn.h"
#include "disasm/prologue.h"
#include "tracer/image/convention.h"
#include "tracer/image/dwarf/dies.h"

enum {
	MOST_BYTES = 256
};

static bool continues(const struct piece *piece, struct byte_origin origin, uint64_t at)
{
	uint64_t distance = at - piece->offset;

	if (distance != piece->size)
		return false;
	if (piece->place == PLACE_STACK)
		return origin.kind == ORIGIN_MEMORY && origin.reg == PROLOGUE_FRAME &&
		       (uint64_t)origin.offset == piece->where + distance;
	return origin.kind == ORIGIN_REGISTER && (uint64_t)origin.reg == piece->where &&
	       (uint64_t)origin.offset == distance && distance < sizeof(uint64_t);
}

static void gather(struct parameter *parameter, const struct byte_origin *origins, uint64_t size)
{
	parameter->piece_count = 0;
	for (uint64_t at = 0; at < size; at++) {
		struct piece *next = &parameter->pieces[parameter->piece_count];
		struct byte_origin origin = origins[at];
		bool is_register = origin.kind == ORIGIN_REGISTER && !origin.offset &&
				   convention_carries_arguments(origin.reg);

		if (parameter->piece_count && !origin.is_low_bit && continues(next - 1, origin, at))
			next[-1].size++;
		else if (parameter->piece_count < PARAMETER_MAX_PIECES &&
			 (is_register ||
			  (origin.kind == ORIGIN_MEMORY && origin.reg == PROLOGUE_FRAME)))
			parameter->pieces[parameter->piece_count++] =
				(struct piece){ is_register ? PLACE_REGISTER : PLACE_STACK,
						is_register ? origin.reg : origin.offset, at, 1,
						origin.is_low_bit };
	}
}

/* Whether the whole value was copied from where one register pointed. */
static bool is_copied(const struct byte_origin *origins, uint64_t size)
{
	for (uint64_t at = 0; at < size; at++)
		if (origins[at].kind != ORIGIN_MEMORY || origins[at].reg != origins->reg ||
		    (uint64_t)origins[at].offset != at)
			return false;
	return size && convention_carries_arguments(origins->reg);
}

static bool find_base(const struct prologue *prologue, struct definition *definition,
		      const Dwarf_Op *op, int64_t *offset)
{
	Dwarf_Attribute attribute;
	Dwarf_Op *ops;
	size_t count;

	if (op->atom != DW_OP_fbreg)
		return prologue_frame_offset(prologue, op->atom - DW_OP_breg0, offset);
	if (dwarf_getlocation(dwarf_attr(&definition->die, DW_AT_frame_base, &attribute), &ops,
			      &count) ||
	    count != 1)
		return false;
	*offset = insn_abi.entry_cfa_offset;
	return ops->atom == DW_OP_call_frame_cfa ||
	       prologue_frame_offset(prologue, ops->atom - DW_OP_reg0, offset);
}

static void read_slot(struct definition *definition, const Dwarf_Op *op, bool holds_address,
		      struct parameter *parameter)
{
	struct prologue *prologue = prologue_follow(definition->code, definition->extent, 0);
	uint64_t size = holds_address ? sizeof(void *) : MIN(parameter->type->size, MOST_BYTES);
	struct byte_origin origins[MOST_BYTES] = { 0 };
	int64_t base;

	for (uint64_t i = 0; i < size && find_base(prologue, definition, op, &base); i++)
		origins[i] = prologue_stored(prologue, base + (int64_t)(op->number + i));
	prologue_free(prologue);
	parameter->is_indirect = holds_address;
	if (holds_address || !is_copied(origins, size)) {
		gather(parameter, origins, size);
		return;
	}
	parameter->is_indirect = true;
	parameter->pieces[0] =
		(struct piece){ PLACE_REGISTER, origins->reg, .size = sizeof(void *) };
	parameter->piece_count = 1;
}

/* No assignment moves a value that was passed by address, so its first place is its own. */
static void read_address(struct definition *definition, int reg, uint64_t vaddr,
			 struct parameter *parameter)
{
	struct prologue *prologue = prologue_follow(definition->code, definition->extent, vaddr);
	struct byte_origin origins[sizeof(void *)];

	for (size_t i = 0; i < G_N_ELEMENTS(origins); i++)
		origins[i] = prologue_held(prologue, reg, i);
	prologue_free(prologue);
	parameter->is_indirect = true;
	gather(parameter, origins, G_N_ELEMENTS(origins));
}

void spills_read(Dwarf_Die *die, struct definition *definition, struct parameter *parameter)
{
	Dwarf_Attribute attribute;
	Dwarf_Addr base, start, end;
	Dwarf_Op *ops;
	size_t count;

	if (!dwarf_attr(die, DW_AT_location, &attribute) ||
	    dwarf_getlocations(&attribute, 0, &base, &start, &end, &ops, &count) <= 0 || !count)
		return;
	bool is_based = ops->atom >= DW_OP_breg0 && ops->atom <= DW_OP_breg31;
	bool holds_address = count == 2 && ops[1].atom == DW_OP_deref;
	int reg = ops->atom - DW_OP_breg0;

	if (ops->atom == DW_OP_fbreg ||
	    (is_based && (reg == insn_abi.stack_pointer || reg == insn_abi.frame_pointer))) {
		/* In a list, a slot may be from after an assignment. */
		if (holds_address || (count == 1 && end == (Dwarf_Addr)-1))
			read_slot(definition, ops, holds_address, parameter);
	} else if (is_based && count == 1 && !ops->number && start) {
		read_address(definition, reg, definition->extent.vaddr + start - definition->entry,
			     parameter);
	}
}
