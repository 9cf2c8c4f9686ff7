#include "tracer/image/convention.h"

enum {
	RAX = 0,
	RDX = 1,
	RCX = 2,
	RSI = 4,
	RDI = 5,
	R8 = 8,
	R9 = 9,
	XMM0 = 17,
	ST0 = 33,
	VECTOR_ARGUMENTS = 8,
	WORD = 8,
	MAX_FIELDS = 256,
};

static const uint8_t integer_arguments[] = { RDI, RSI, RDX, RCX, R8, R9 };
static const uint8_t integer_results[] = { RAX, RDX };

const struct convention convention = {
	.arguments = { RDI, RSI, RDX },
	.result = RAX,
	.result_registers = 1 << RAX | 1 << RDX | 1 << XMM0 | 1 << (XMM0 + 1),
};

/* In the order in which they win over each other within a word. */
enum class {
	CLASS_NONE,
	CLASS_VECTOR_REST,
	CLASS_VECTOR,
	CLASS_X87,
	CLASS_INTEGER,
	CLASS_MEMORY,
	CLASS_UNKNOWN,
};

struct classes {
	enum class words[2];
	unsigned visited;
};

struct cursor {
	const uint8_t *integers;
	unsigned integers_left;
	unsigned next_vector;
	uint64_t stack;
};

bool convention_carries_arguments(uint64_t reg)
{
	return reg - XMM0 < VECTOR_ARGUMENTS ||
	       (reg <= R9 && memchr(integer_arguments, (int)reg, sizeof(integer_arguments)));
}

bool convention_is_recordable(uint64_t reg)
{
	return reg == RAX || convention_carries_arguments(reg);
}

static void merge(struct classes *classes, uint64_t offset, enum class class)
{
	enum class *word = &classes->words[offset >= WORD];
	bool is_mixed = MAX(*word, class) == CLASS_X87 && MIN(*word, class) && *word != class;

	*word = is_mixed ? CLASS_MEMORY : MAX(*word, class);
}

static void classify(struct classes *classes, const struct type *type, uint64_t offset)
{
	enum class class = CLASS_INTEGER;

	if (type->kind == TYPE_UNKNOWN || classes->visited++ > MAX_FIELDS) {
		merge(classes, 0, CLASS_UNKNOWN);
	} else if (offset % type->alignment) {
		merge(classes, 0, CLASS_MEMORY);
	} else if (type->kind == TYPE_ARRAY) {
		for (uint64_t at = 0; type->target->size && at < MIN(type->size, 2 * WORD);
		     at += type->target->size)
			classify(classes, type->target, offset + at);
	} else if (type->kind == TYPE_STRUCT || type->kind == TYPE_UNION) {
		for (guint i = 0; i < type->members->len; i++) {
			const struct member *member =
				&g_array_index(type->members, struct member, i);

			if (member->bits)
				merge(classes, offset + member->offset / 8, CLASS_INTEGER);
			else
				classify(classes, member->type, offset + member->offset / 8);
		}
	} else if (type->size) {
		if (type->kind == TYPE_FLOAT || type->kind == TYPE_VECTOR)
			class = type->kind == TYPE_FLOAT && type->size > WORD ? CLASS_X87
									      : CLASS_VECTOR;
		merge(classes, offset, class);
		merge(classes, offset + type->size - 1,
		      class == CLASS_VECTOR && type->size > WORD ? CLASS_VECTOR_REST : class);
	}
}

/* The class that decides for the whole value. */
static enum class classify_whole(struct classes *classes, const struct type *type) {
	*classes = (struct classes){ 0 }; if (type->size <= 2 * WORD) classify(classes, type, 0);
		else merge(classes, 0,
			   type->kind == TYPE_UNKNOWN || type->alignment > 2 * WORD ? CLASS_UNKNOWN
										    : CLASS_MEMORY);
		bool is_torn = (classes->words[0] == CLASS_X87) != (classes->words[1] == CLASS_X87);

		return MAX(MAX(classes->words[0], classes->words[1]),
			   is_torn ? CLASS_MEMORY : CLASS_NONE);
}

/* A value goes in registers whole, or not at all. */
static bool take_registers(struct cursor *cursor, const struct classes *classes,
			   struct parameter *parameter, uint64_t size)
{
	struct cursor next = *cursor;
	unsigned count = 0;

	for (uint64_t at = 0; at < size; at += WORD) {
		enum class class = classes->words[at / WORD];
		struct piece piece = { PLACE_REGISTER, 0, at, MIN(size - at, WORD) };

		if (class == CLASS_NONE || class == CLASS_VECTOR_REST)
			continue;
		if (class == CLASS_INTEGER ? !next.integers_left--
					   : next.next_vector == VECTOR_ARGUMENTS)
			return false;
		piece.where = class == CLASS_INTEGER ? *next.integers++ : XMM0 + next.next_vector++;
		parameter->pieces[count++] = piece;
	}
	parameter->piece_count = count;
	*cursor = next;
	return true;
}

static bool place_argument(struct cursor *cursor, struct parameter *parameter)
{
	static const struct type address = { TYPE_POINTER, WORD, .alignment = WORD };
	const struct type *type =
		parameter->type->is_passed_by_address ? &address : parameter->type;
	struct classes classes;
	enum class class = classify_whole(&classes, type);

	parameter->is_indirect = type == &address;
	if (class == CLASS_UNKNOWN)
		return false;
	if (class != CLASS_MEMORY && class != CLASS_X87 &&
	    take_registers(cursor, &classes, parameter, type->size))
		return true;
	uint64_t alignment = MAX(type->alignment, WORD);

	cursor->stack = (cursor->stack + alignment - 1) & -alignment;
	/* The return address comes first. */
	parameter->pieces[0] = (struct piece){ PLACE_STACK, WORD + cursor->stack, 0, type->size };
	parameter->piece_count = 1;
	cursor->stack += type->size;
	return true;
}

void convention_place(struct signature *signature)
{
	struct cursor results = { integer_results, G_N_ELEMENTS(integer_results), 0, 0 };
	struct cursor arguments = { integer_arguments, G_N_ELEMENTS(integer_arguments), 0, 0 };
	struct parameter *result = &signature->result;
	struct classes classes;
	enum class class = classify_whole(&classes, result->type);

	if (class == CLASS_MEMORY || result->type->is_passed_by_address) {
		/* The caller passes room for it as a first argument, and gets that address back. */
		arguments.integers++;
		arguments.integers_left--;
		result->is_indirect = true;
		result->pieces[result->piece_count++] =
			(struct piece){ PLACE_REGISTER, RAX, 0, WORD };
	} else if (class == CLASS_UNKNOWN) {
		return;
	} else if (class == CLASS_X87) {
		result->pieces[result->piece_count++] =
			(struct piece){ PLACE_REGISTER, ST0, 0, 2 * WORD };
	} else {
		take_registers(&results, &classes, result, result->type->size);
	}
	for (guint i = 0; i < signature->parameters->len; i++)
		if (!place_argument(&arguments,
				    &g_array_index(signature->parameters, struct parameter, i)))
			return;
}
