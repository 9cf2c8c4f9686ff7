#include "tracer/value/value_numbers.h"

#include <float.h>
#include <stdio.h>
#include <stdlib.h>

#include "tracer/trace/detail.h"

static uint64_t constant_at(const struct type *type, guint index)
{
	unsigned spare = 64 - 8 * type->size;

	return g_array_index(type->members, struct member, index).offset << spare >> spare;
}

/* An enum that counts has 3 too, so it takes a gap to show that the constants are bits. */
static bool are_flags(const struct type *type)
{
	uint64_t bits = 0, others = 0;
	unsigned count = 0;

	for (guint i = 0; i < type->members->len; i++) {
		uint64_t constant = constant_at(type, i);

		*(constant & (constant - 1) ? &others : &bits) |= constant;
		count += !!(constant & (constant - 1));
	}
	return !(others & ~bits) && count < (unsigned)__builtin_popcountll(bits);
}

static bool put_flags(GString *detail, const struct type *type, uint64_t value)
{
	g_autoptr(GString) names = g_string_new(NULL);

	for (guint i = 0; i < type->members->len; i++) {
		uint64_t bit = constant_at(type, i);

		if (!(value & bit) || bit & (bit - 1))
			continue;
		g_string_append(g_string_append(names, names->len ? "|" : ""),
				g_array_index(type->members, struct member, i).name);
		value &= ~bit;
	}
	if (names->len && !value)
		detail_put(detail, TOKEN_WORD, names->str);
	return names->len && !value;
}

static bool put_constant(GString *detail, const struct type *type, uint64_t value, bool joins_flags)
{
	unsigned spare = 64 - 8 * type->size;

	value = value << spare >> spare;
	for (guint i = 0; i < type->members->len; i++) {
		if (constant_at(type, i) == value) {
			detail_put(detail, TOKEN_WORD,
				   g_array_index(type->members, struct member, i).name);
			return true;
		}
	}
	return joins_flags && are_flags(type) && put_flags(detail, type, value);
}

void value_numbers_put_integer(GString *detail, const struct type *type, unsigned __int128 value,
			       unsigned bits, bool joins_flags)
{
	unsigned spare = 128 - CLAMP(bits, 1, 128);
	bool is_negative = type->kind == TYPE_SIGNED && (__int128)(value << spare) < 0;
	char digits[42] = { 0 }, *start = digits + sizeof(digits) - 1;

	value = is_negative ? (unsigned __int128)((__int128)(value << spare) >> spare)
			    : value << spare >> spare;
	if (type->members && put_constant(detail, type, value, joins_flags))
		return;
	if (type->kind == TYPE_BOOL && value <= 1)
		return detail_put(detail, TOKEN_LITERAL, value ? "true" : "false");
	/* printf has no format that is wide enough. */
	for (value = is_negative ? -value : value; value > UINT64_MAX; value /= 10)
		*--start = (char)('0' + value % 10);
	for (uint64_t rest = value; rest || !*start; rest /= 10)
		*--start = (char)('0' + rest % 10);
	if (is_negative)
		*--start = '-';
	detail_put(detail, TOKEN_LITERAL, start);
}

/* With the fewest digits that give the same value back. */
void value_numbers_put_float(GString *detail, const void *data, uint64_t size)
{
	union {
		float single;
		double plain;
		long double wide;
	} as;
	char text[64];

	memcpy(&as, data, sizeof(as));
	long double value = size == sizeof(float)    ? as.single
			    : size == sizeof(double) ? as.plain
						     : as.wide;

	for (int digits = size == sizeof(float) ? FLT_DIG : DBL_DIG; digits <= LDBL_DECIMAL_DIG;
	     digits++) {
		snprintf(text, sizeof(text), "%.*Lg", digits, value);
		if (value == (size == sizeof(float)    ? strtof(text, NULL)
			      : size == sizeof(double) ? strtod(text, NULL)
						       : strtold(text, NULL)))
			break;
	}
	detail_put(detail, g_ascii_isdigit(text[*text == '-']) ? TOKEN_LITERAL : TOKEN_WORD, text);
}
