#include "tracer/trace/detail.h"

void detail_put(GString *detail, enum token kind, const char *text)
{
	g_string_append_c(detail, (char)kind);
	g_string_append_len(detail, text, (gssize)strlen(text) + 1);
}

void detail_printf(GString *detail, enum token kind, const char *format, ...)
{
	char text[64];
	va_list args;

	va_start(args, format);
	g_vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	detail_put(detail, kind, text);
}

const char *detail_skip(const char *value)
{
	int depth = 0;

	do {
		depth += (*value == TOKEN_RECORD || *value == TOKEN_LIST) - (*value == TOKEN_END);
		value = detail_next(value);
	} while (depth);
	return value;
}

const char *detail_find(const char *pairs, const char *key)
{
	for (; pairs && *pairs == TOKEN_KEY; pairs = detail_skip(detail_next(pairs)))
		if (g_str_equal(pairs + 1, key))
			return detail_next(pairs);
	return NULL;
}

size_t detail_size(const char *detail)
{
	const char *end = detail;

	while (*end)
		end = detail_next(end);
	return end - detail + 1;
}

static const char *after_digits(const char *text)
{
	return text && g_ascii_isdigit(*text) ? text + strspn(text, "0123456789") : NULL;
}

/* As JSON has them. */
static bool is_literal(const char *text)
{
	const char *start = text + (*text == '-');
	const char *at = *start == '0' ? start + 1 : after_digits(start);

	if (at && *at == '.')
		at = after_digits(at + 1);
	if (at && *at == 'e')
		at = after_digits(at + 1 + (at[1] == '-' || at[1] == '+'));
	return (at && !*at) ||
	       g_strv_contains((const char *[]){ "true", "false", "null", NULL }, text);
}

/* Each returns what follows, or NULL. The bytes end with two NULs. */
static const char *check_value(const char *at, int depth);

static const char *check_items(const char *at, bool has_keys, int depth)
{
	while (at && *at && *at != TOKEN_END) {
		if (has_keys && *at != TOKEN_KEY)
			return NULL;
		at = check_value(has_keys ? detail_next(at) : at, depth);
	}
	return at;
}

static const char *check_value(const char *at, int depth)
{
	if (*at == TOKEN_RECORD || *at == TOKEN_LIST) {
		at = depth < DETAIL_MAX_NESTING
			     ? check_items(detail_next(at), *at == TOKEN_RECORD, depth + 1)
			     : NULL;
		return at && *at ? detail_next(at) : NULL;
	}
	bool is_scalar = *at == TOKEN_WORD || *at == TOKEN_STRING || *at == TOKEN_CUT_STRING ||
			 *at == TOKEN_BYTES || *at == TOKEN_CUT_BYTES || *at == TOKEN_UNAVAILABLE ||
			 (*at == TOKEN_LITERAL && is_literal(at + 1));

	return is_scalar ? detail_next(at) : NULL;
}

bool detail_is_valid(const char *bytes, size_t size)
{
	return size >= 2 && !bytes[size - 2] && !bytes[size - 1] &&
	       check_items(bytes, true, 0) == bytes + size - 1;
}
