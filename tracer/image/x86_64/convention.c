#include "tracer/image/convention.h"

enum {
	RAX = 0,
	RDX = 1,
	RCX = 2,
	RBX = 3,
	RSI = 4,
	RDI = 5,
	R8 = 8,
	R9 = 9,
	R10 = 10,
	R11 = 11,
	XMM0 = 17,
	ST0 = 33,
	VECTOR_ARGUMENTS = 8,
	WORD = 8,
	X87_SIZE = 16,
	MAX_FIELDS = 256,
};

static const uint8_t integer_arguments[] = { RDI, RSI, RDX, RCX, R8, R9 };
static const uint8_t integer_results[] = { RAX, RDX };

const struct convention convention = {
	.arguments = { RDI, RSI, RDX, RCX, R8, R9 },
	.argument_count = 6,
	.result = RAX,
	.second_result = RDX,
	.result_address = RDI,
	.first_vector = XMM0,
	.go_integers = { RAX, RBX, RCX, RDI, RSI, R8, R9, R10, R11 },
	.go_integer_count = 9,
	.go_vector_count = 15,
	.go_resumed = RDX,
	.result_registers = 1 << RAX | 1 << RDX | 1 << XMM0 | 1 << (XMM0 + 1),
};

/* In order of precedence, for when two share a word. */
enum word_class {
	CLASS_NONE,
	CLASS_VECTOR_REST,
	CLASS_VECTOR,
	CLASS_X87,
	CLASS_INTEGER,
	CLASS_MEMORY,
	CLASS_UNKNOWN,
};

struct classes {
	enum word_class words[2];
	unsigned visited;
};

struct cursor {
	const uint8_t *integers;
	unsigned integers_left;
	unsigned next_vector;
	uint64_t stack;
	enum dialect dialect;
	bool has_split; /* the last register is taken, but the compiler counts it as free */
};

bool convention_carries_arguments(uint64_t reg)
{
	return reg - XMM0 < VECTOR_ARGUMENTS ||
	       (reg <= R9 && memchr(integer_arguments, (int)reg, sizeof(integer_arguments)));
}

static void merge(struct classes *classes, uint64_t offset, enum word_class class)
{
	enum word_class *word = &classes->words[offset >= WORD];
	bool is_mixed = MAX(*word, class) == CLASS_X87 && MIN(*word, class) && *word != class;

	*word = is_mixed ? CLASS_MEMORY : MAX(*word, class);
}

/* gcc and clang differ on whether they put a misaligned struct in memory. */
static bool has_bit_fields(const struct type *type)
{
	for (guint i = 0; type->kind == TYPE_STRUCT && i < type->members->len; i++)
		if (g_array_index(type->members, struct member, i).bits)
			return true;
	return false;
}

static void classify(struct classes *classes, const struct type *type, uint64_t offset)
{
	enum word_class class = CLASS_INTEGER;

	if (type->kind == TYPE_UNKNOWN || classes->visited++ > MAX_FIELDS) {
		merge(classes, 0, CLASS_UNKNOWN);
	} else if (offset % type->alignment) {
		merge(classes, 0, has_bit_fields(type) ? CLASS_UNKNOWN : CLASS_MEMORY);
	} else if (type->kind == TYPE_ARRAY) {
		for (uint64_t at = 0; type->target->size && at < MIN(type->size, 2 * WORD);
		     at += type->target->size)
			classify(classes, type->target, offset + at);
	} else if (type->kind == TYPE_STRUCT || type->kind == TYPE_UNION) {
		for (guint i = 0; i < type->members->len; i++) {
			const struct member *member =
				&g_array_index(type->members, struct member, i);

			if (!member->bits) {
				classify(classes, member->type, offset + member->offset / 8);
				continue;
			}
			/* In a packed struct it may lie across two words. */
			merge(classes, offset + member->offset / 8, CLASS_INTEGER);
			merge(classes, offset + (member->offset + member->bits - 1) / 8,
			      CLASS_INTEGER);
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
static enum word_class classify_whole(struct classes *classes, const struct type *type)
{
	bool is_unknown = type->kind == TYPE_UNKNOWN || type->may_be_wide_vector;

	*classes = (struct classes){ 0 };
	if (type->size <= 2 * WORD)
		classify(classes, type, 0);
	else
		merge(classes, 0, is_unknown ? CLASS_UNKNOWN : CLASS_MEMORY);
	bool is_torn = (classes->words[0] == CLASS_X87) != (classes->words[1] == CLASS_X87);

	return MAX(MAX(classes->words[0], classes->words[1]), is_torn ? CLASS_MEMORY : CLASS_NONE);
}

static struct piece take_stack(struct cursor *cursor, uint64_t offset, uint64_t size,
			       uint64_t alignment)
{
	alignment = MAX(alignment, WORD);
	cursor->stack = ((cursor->stack + alignment - 1) & -alignment) + size;
	/* The return address comes first. */
	return (struct piece){ PLACE_STACK, WORD + cursor->stack - size, offset, .size = size };
}

uint64_t convention_stack_words(const struct piece *piece)
{
	uint64_t first = piece->where / WORD - 1, count = (piece->size + WORD - 1) / WORD;

	return first < 64 ? (count < 64 ? (UINT64_C(1) << count) - 1 : UINT64_MAX) << first : 0;
}

/* A value goes in registers whole, or not at all. */
static bool take_registers(struct cursor *cursor, const struct classes *classes,
			   struct parameter *parameter, uint64_t size)
{
	struct cursor next = *cursor;
	unsigned count = 0;

	for (uint64_t at = 0; at < size; at += WORD) {
		enum word_class class = classes->words[at / WORD];
		struct piece piece = { PLACE_REGISTER, 0, at, .size = MIN(size - at, WORD) };

		if (class == CLASS_NONE || class == CLASS_VECTOR_REST)
			continue;
		if (class == CLASS_INTEGER ? !next.integers_left--
					   : next.next_vector == VECTOR_ARGUMENTS)
			return false;
		piece.where = class == CLASS_INTEGER ? *next.integers++ : XMM0 + next.next_vector++;
		if (class == CLASS_INTEGER && next.has_split)
			piece = take_stack(&next, at, piece.size, WORD);
		parameter->pieces[count++] = piece;
	}
	parameter->piece_count = count;
	*cursor = next;
	return true;
}

static void split_integer(struct cursor *cursor, struct parameter *parameter)
{
	parameter->pieces[0] =
		cursor->integers_left && !cursor->has_split
			? (struct piece){ PLACE_REGISTER, *cursor->integers, 0, .size = WORD }
			: take_stack(cursor, 0, WORD, WORD);
	parameter->pieces[1] = take_stack(cursor, WORD, WORD, WORD);
	parameter->piece_count = 2;
	cursor->has_split = true;
}

static bool place_argument(struct cursor *cursor, struct parameter *parameter)
{
	static const struct type address = { TYPE_POINTER, WORD, .alignment = WORD };

	parameter->is_indirect |= parameter->type->is_passed_by_address;
	const struct type *type = parameter->is_indirect ? &address : parameter->type;
	struct classes classes;
	enum word_class class = classify_whole(&classes, type);

	if (class == CLASS_UNKNOWN)
		return false;
	if (class != CLASS_MEMORY && class != CLASS_X87 &&
	    take_registers(cursor, &classes, parameter, type->size))
		return true;
	if (cursor->dialect == DIALECT_OLD_CLANG && type->size > WORD &&
	    (type->kind == TYPE_SIGNED || type->kind == TYPE_UNSIGNED))
		split_integer(cursor, parameter);
	else
		parameter->pieces[parameter->piece_count++] =
			take_stack(cursor, 0, type->size, type->alignment);
	return true;
}

void convention_place(struct signature *signature, enum dialect dialect)
{
	struct cursor results = { integer_results, .integers_left = G_N_ELEMENTS(integer_results) };
	struct cursor arguments = { integer_arguments, G_N_ELEMENTS(integer_arguments),
				    .dialect = dialect };
	struct parameter *result = &signature->result;
	struct classes classes;
	enum word_class class = classify_whole(&classes, result->type);

	if ((class == CLASS_X87 && !result->type->is_passed_by_address) ||
	    (class == CLASS_MEMORY && result->type->is_complex)) {
		for (uint64_t i = 0; i < result->type->size / X87_SIZE; i++)
			result->pieces[result->piece_count++] =
				(struct piece){ PLACE_REGISTER, ST0 + i, i * X87_SIZE,
						.size = X87_SIZE };
	} else if (class == CLASS_MEMORY || result->type->is_passed_by_address) {
		/* The caller passes room for it as a first argument, and gets that address back. */
		arguments.integers++;
		arguments.integers_left--;
		result->is_indirect = true;
		result->pieces[result->piece_count++] =
			(struct piece){ PLACE_REGISTER, RAX, 0, .size = WORD };
	} else if (class == CLASS_UNKNOWN) {
		return;
	} else {
		take_registers(&results, &classes, result, result->type->size);
	}
	for (guint i = 0; i < signature->parameters->len; i++)
		if (!place_argument(&arguments,
				    &g_array_index(signature->parameters, struct parameter, i)))
			return;
}
