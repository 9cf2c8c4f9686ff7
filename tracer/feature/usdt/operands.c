#include "tracer/feature/usdt/operands.h"

#include "disasm/decode/insn.h"

static bool is_constant(const struct operand *operand)
{
	return operand->kind == OPERAND_VALUE && operand->base == NO_REGISTER;
}

bool operands_need_stop(const struct operand *operand)
{
	bool is_on_stack = operand->base == insn_abi.stack_pointer;

	if (!operand->kind || operand->is_in_module || operand->index != NO_REGISTER)
		return operand->kind;
	if (operand->kind == OPERAND_VALUE)
		return !is_constant(operand) &&
		       (operand->offset || is_on_stack || !insn_register_bit(operand->base));
	return !is_on_stack && (operand->base == NO_REGISTER || !insn_register_bit(operand->base));
}

static void place(struct parameter *parameter, const struct operand *operand)
{
	struct piece piece = { PLACE_CONSTANT, operand->offset, .size = parameter->type->size };

	if (operands_need_stop(operand) || is_constant(operand)) {
		piece.size = sizeof(piece.where);
	} else if (operand->base == insn_abi.stack_pointer) {
		piece.place = PLACE_STACK;
	} else {
		parameter->is_indirect = operand->kind == OPERAND_MEMORY;
		parameter->displacement = (int32_t)operand->offset;
		piece = (struct piece){ PLACE_REGISTER, operand->base, .size = sizeof(uint64_t) };
	}
	parameter->pieces[0] = piece;
	/* A type that is wider than what the probe passes would take in other bytes. */
	parameter->piece_count =
		operand->kind && (parameter->type->size <= operand->size || is_constant(operand));
}

struct signature *operands_sign(const struct usdt *usdt, const struct signature *declared,
				GPtrArray *types)
{
	struct signature *signature = signature_new(signature_add_type(types, TYPE_VOID, 0));

	for (unsigned i = 0; i < usdt->operand_count; i++) {
		const struct operand *operand = &usdt->operands[i];
		const struct parameter *given =
			declared && i < declared->parameters->len
				? &g_array_index(declared->parameters, struct parameter, i)
				: NULL;
		g_autofree char *name = g_strdup_printf("arg%u", i);
		enum type_kind kind = operand->is_float	   ? TYPE_FLOAT
				      : operand->is_signed ? TYPE_SIGNED
							   : TYPE_UNSIGNED;
		bool is_number = !given || (given->type->kind <= TYPE_UNSIGNED &&
					    given->type->size > operand->size);

		place(signature_add(signature,
				    given && !g_str_has_prefix(given->name, "arg") ? given->name
										   : name,
				    is_number ? signature_add_type(types, kind, operand->size)
					      : given->type),
		      operand);
	}
	return signature;
}
