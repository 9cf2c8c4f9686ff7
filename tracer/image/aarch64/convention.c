/* AAPCS64, as Linux has it. */
#include "tracer/image/convention.h"

enum {
	X8 = 8, /* points to the room for a large result */
	V0 = 64,
	ARGUMENT_REGISTERS = 8,
	WORD = 8,
	MAX_HOMOGENEOUS = 4,
	MAX_FIELDS = 256,
};

const struct convention convention = {
	.arguments = { 0, 1, 2, 3, 4, 5, 6, 7 },
	.argument_count = ARGUMENT_REGISTERS,
	.result = 0,
	.second_result = 1,
	.result_address = X8,
	.first_vector = V0,
	.go_integers = { 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15 },
	.go_integer_count = 16,
	.go_vector_count = 16,
	.go_resumed = 6,
	/* x0, x1, and v0 to v3. */
	.result_registers = 0x3 | 0xf << 22,
};

struct cursor {
	unsigned next_integer;
	unsigned next_vector;
	uint64_t stack;
};

/* What a type is made of. Up to four floats or vectors of one size go in vector registers. */
struct parts {
	const struct type *first;
	bool is_mixed;
	bool is_unknown;
	unsigned visited;
};

bool convention_carries_arguments(uint64_t reg)
{
	return reg <= X8 || reg - V0 < ARGUMENT_REGISTERS;
}

uint64_t convention_stack_words(const struct piece *piece)
{
	uint64_t first = piece->where / WORD, count = (piece->size + WORD - 1) / WORD;

	return first < 64 ? (count < 64 ? (UINT64_C(1) << count) - 1 : UINT64_MAX) << first : 0;
}

static void find_parts(struct parts *parts, const struct type *type)
{
	if (type->kind == TYPE_UNKNOWN || parts->visited++ > MAX_FIELDS) {
		parts->is_unknown = true;
	} else if (type->kind == TYPE_ARRAY) {
		find_parts(parts, type->target);
	} else if (type->kind == TYPE_STRUCT || type->kind == TYPE_UNION) {
		for (guint i = 0; i < type->members->len; i++)
			find_parts(parts, g_array_index(type->members, struct member, i).type);
	} else {
		parts->first = parts->first ?: type;
		parts->is_mixed |= (type->kind != TYPE_FLOAT && type->kind != TYPE_VECTOR) ||
				   type->kind != parts->first->kind ||
				   type->size != parts->first->size;
	}
}

static void take_stack(struct cursor *cursor, struct parameter *parameter, const struct type *type)
{
	uint64_t alignment = CLAMP(type->alignment, WORD, 2 * WORD);

	cursor->stack = (cursor->stack + alignment - 1) & -alignment;
	parameter->pieces[parameter->piece_count++] =
		(struct piece){ PLACE_STACK, cursor->stack, 0, .size = type->size };
	cursor->stack += type->size;
}

/*
 * A value goes in registers whole or not at all. Once one has not fitted, no later value uses that
 * class of registers.
 */
static bool take_registers(unsigned *next, unsigned base, struct parameter *parameter,
			   uint64_t size, uint64_t step)
{
	if (*next + (size + step - 1) / step > ARGUMENT_REGISTERS) {
		*next = ARGUMENT_REGISTERS;
		return false;
	}
	for (uint64_t at = 0; at < size; at += step)
		parameter->pieces[parameter->piece_count++] =
			(struct piece){ PLACE_REGISTER, base + (*next)++, at,
					.size = MIN(size - at, step) };
	return true;
}

static bool place(struct cursor *cursor, struct parameter *parameter)
{
	static const struct type address = { TYPE_POINTER, WORD, .alignment = WORD };
	const struct type *type = parameter->type;
	struct parts parts = { 0 };

	parameter->is_indirect |= type->is_passed_by_address;
	if (!parameter->is_indirect && type->size <= 2 * WORD * MAX_HOMOGENEOUS)
		find_parts(&parts, type);
	if (parts.is_unknown)
		return false;
	uint64_t step = parts.first && !parts.is_mixed ? parts.first->size : 0;

	if (step && step <= 2 * WORD && type->size <= step * MAX_HOMOGENEOUS) {
		if (!take_registers(&cursor->next_vector, V0, parameter, type->size, step))
			take_stack(cursor, parameter, type);
		return true;
	}
	parameter->is_indirect |= type->size > 2 * WORD;
	type = parameter->is_indirect ? &address : type;
	cursor->next_integer += type->alignment == 2 * WORD && cursor->next_integer % 2;
	if (!take_registers(&cursor->next_integer, 0, parameter, type->size, WORD))
		take_stack(cursor, parameter, type);
	return true;
}

void convention_place(struct signature *signature, enum dialect dialect G_GNUC_UNUSED)
{
	struct cursor results = { 0 }, arguments = { 0 };
	struct parameter *result = &signature->result;

	/* The callee need not keep x8, so only the entry knows where a large result goes. */
	if (result->type->kind != TYPE_VOID && place(&results, result) && result->is_indirect)
		result->pieces[0] = (struct piece){ PLACE_ENTRY_REGISTER, X8, 0, .size = WORD };
	for (guint i = 0; i < signature->parameters->len; i++)
		if (!place(&arguments, &g_array_index(signature->parameters, struct parameter, i)))
			return;
}
