#include "tracer/syscall/formats.h"

#include "disasm/decode/insn.h"
#include "tracer/image/convention.h"
#include "tracer/syscall/kinds.h"

enum {
	LONGEST_FORMAT = 1023,
	VECTOR_ARGUMENTS = 8,
	STACK_WORDS = 16,
	STACK_STRINGS = 4, /* a probe cannot read the format, so it tries each word as a string */
	WORD = 8,
};

struct cursor {
	const struct argument *format;
	const struct value_source *source;
	unsigned integers;
	unsigned vectors;
	unsigned stack_words;
	unsigned count; /* of all the arguments so far */
};

void formats_want(unsigned used, struct wants *wants)
{
	struct origin stack = recipe_word(WORD_SP);

	if (!wants->max_string)
		return;
	for (unsigned i = 0; i < VECTOR_ARGUMENTS; i++)
		wants->registers |= insn_register_bit(convention.first_vector + i);
	for (unsigned i = used; i < convention.argument_count; i++) {
		wants->registers |= insn_register_bit(convention.arguments[i]);
		recipe_copy(wants->recipe, recipe_register(convention.arguments[i]), 0,
			    wants->max_string + 1);
	}
	recipe_copy(wants->recipe, stack, insn_abi.entry_cfa_offset, (size_t)STACK_WORDS * WORD);
	for (size_t i = 0; i < STACK_STRINGS; i++)
		recipe_copy(wants->recipe, recipe_within(stack, i * WORD), 0,
			    wants->max_string + 1);
}

static bool take(struct cursor *cursor, bool is_float, uint64_t *word)
{
	const struct value_source *source = cursor->source;

	if (is_float && cursor->vectors < VECTOR_ARGUMENTS)
		return value_source_word(source, convention.first_vector + cursor->vectors++, word);
	if (!is_float && cursor->integers < convention.argument_count)
		return value_source_word(source, convention.arguments[cursor->integers++], word);
	return cursor->stack_words < STACK_WORDS &&
	       value_source_peek(source,
				 source->sp + insn_abi.entry_cfa_offset +
					 (size_t)WORD * cursor->stack_words++,
				 word, WORD) == WORD;
}

/* Leaves its value in `word`. A string is at most `precision` long. */
static bool put_next(struct cursor *cursor, const char *kind, uint64_t precision, uint64_t *word)
{
	struct argument argument = *cursor->format;

	if (!kind || !take(cursor, g_str_equal(kind, "double"), word))
		return false;
	argument.value = *word;
	detail_printf(argument.detail, TOKEN_KEY, "arg%u", ++cursor->count);
	if (g_str_equal(kind, "str"))
		argument_put_string(&argument, *word, precision);
	else
		kinds_find(kind)->put(&argument);
	return true;
}

static const char *kind_of(char letter, const char *length, size_t len)
{
	bool is_long = len && *length != 'h';

	if (strchr("di", letter))
		return is_long ? "long" : "int";
	if (strchr("uoxXbB", letter))
		return is_long ? "size" : "uint";
	if (strchr("eEfFgGaA", letter))
		return len && *length == 'L' ? NULL : "double";
	if (letter == 'c')
		return is_long ? "uint" : "char";
	return letter == 's' && !is_long ? "str" : strchr("spn", letter) ? "ptr" : NULL;
}

/* From just after a %. Returns what follows the conversion, or NULL. */
static const char *put_conversion(struct cursor *cursor, const char *at)
{
	uint64_t precision = UINT64_MAX, word;

	at += strspn(at, "#0- +'I");
	if (*at == '*' && !put_next(cursor, "int", 0, &word))
		return NULL;
	at += strspn(at, "*0123456789");
	if (g_str_has_prefix(at, ".*")) {
		if (!put_next(cursor, "int", 0, &word))
			return NULL;
		precision = (int32_t)word < 0 ? precision : (uint32_t)word;
		at += strlen(".*");
	} else if (*at == '.') {
		precision = g_ascii_strtoull(++at, NULL, 10);
		at += strspn(at, "0123456789");
	}
	size_t len = strspn(at, "hlLqjzZt");

	if (at[len] == '%' || at[len] == 'm')
		return at + len + 1;
	return at[len] && put_next(cursor, kind_of(at[len], at, len), precision, &word)
		       ? at + len + 1
		       : NULL;
}

bool formats_put(const struct argument *format, const struct value_source *source)
{
	struct cursor cursor = { format, source, format->index + 1, .count = format->index + 1 };
	char text[LONGEST_FORMAT + 1];
	size_t len = argument_peek(format, format->value, text, LONGEST_FORMAT);

	text[len] = '\0';
	/* Arguments that are numbered come in any order. */
	for (const char *at = strchr(text, '%'); at; at = strchr(at, '%'))
		if (at[1 + strspn(at + 1, "0123456789")] == '$' ||
		    !(at = put_conversion(&cursor, at + 1)))
			return false;
	return strlen(text) < len;
}
