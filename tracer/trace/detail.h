/*
 * What is known of a call beyond its time: at its entry, such as `args` and `stack`, and at its
 * end, such as `result` and `errno`. ctrace(5) lists them. It is flat, so that it is cheap to make,
 * keep and record: tokens that are each a kind, some text and a NUL. A detail is pairs of a key and
 * a value, and then one more NUL.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

enum token {
	TOKEN_KEY = 'k',
	TOKEN_LITERAL = 'l', /* a number, true, false or null */
	TOKEN_WORD = 'w', /* an address, the name of a constant, inf or nan */
	TOKEN_STRING = 's',
	TOKEN_CUT_STRING = 'c',
	TOKEN_BYTES = 'b', /* with C's escapes, since they may hold NUL */
	TOKEN_CUT_BYTES = 'B',
	TOKEN_UNAVAILABLE = '?',
	TOKEN_RECORD = '{', /* pairs follow */
	TOKEN_LIST = '[', /* values follow */
	TOKEN_END = '}', /* of either; its text is "..." if some were left out */
};

#define DETAIL_MAX_NESTING 32
/* As the text of a record: people know its values by their places, and need no keys. */
#define DETAIL_BY_PLACE "-"

/* As the text of a record, which is then a name and its content; and of a list. */
#define DETAIL_VARIANT "v"
#define DETAIL_TUPLE "t"

void detail_put(GString *detail, enum token kind, const char *text);
void detail_printf(GString *detail, enum token kind, const char *format, ...) G_GNUC_PRINTF(3, 4);
void detail_put_number(GString *detail, int64_t number);
/* 0 is null. */
void detail_put_address(GString *detail, uint64_t addr);
void detail_put_bytes(GString *detail, const uint8_t *bytes, size_t count, bool is_cut);
/* A string, unless it holds a NUL. */
void detail_put_text(GString *detail, const uint8_t *bytes, size_t count, bool is_cut);
/* Appends what a string, a word or some bytes hold. */
void detail_append_content(GString *text, const char *token);
/* What follows the whole value. */
const char *detail_skip(const char *value);
/* The value of a key among some pairs, or NULL. `pairs` may be NULL. */
const char *detail_find(const char *pairs, const char *key);
size_t detail_size(const char *detail);
/* The other functions need this to hold. */
bool detail_is_valid(const char *bytes, size_t size);

/* The arguments, and the result, as they are meant; or else as they were recorded. */
static inline const char *detail_find_values(const char *detail)
{
	return detail_find(detail, "values") ?: detail_find(detail, "args");
}

static inline const char *detail_find_result(const char *detail)
{
	return detail_find(detail, "value") ?: detail_find(detail, "result");
}

static inline const char *detail_next(const char *token)
{
	return token + strlen(token) + 1;
}
