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

/* printf would take most of the time of a call. */
static void append_digits(GString *text, uint64_t number, unsigned base)
{
	char digits[24], *end = digits + sizeof(digits), *at = end;

	do
		*--at = "0123456789abcdef"[number % base];
	while (number /= base);
	g_string_append_len(text, at, end - at);
}

void detail_put_number(GString *detail, int64_t number)
{
	g_string_append_c(detail, TOKEN_LITERAL);
	if (number < 0)
		g_string_append_c(detail, '-');
	append_digits(detail, number < 0 ? -(uint64_t)number : (uint64_t)number, 10);
	g_string_append_c(detail, '\0');
}

void detail_put_address(GString *detail, uint64_t addr)
{
	if (!addr)
		return detail_put(detail, TOKEN_LITERAL, "null");
	append_digits(g_string_append(g_string_append_c(detail, TOKEN_WORD), "0x"), addr, 16);
	g_string_append_c(detail, '\0');
}

static void append_escaped(GString *text, uint8_t byte, bool precedes_digit)
{
	static const char special[] = "\t\n\v\f\r\"\\", letters[] = "tnvfr\"\\";
	const char *found = byte ? strchr(special, byte) : NULL;

	if (!found && g_ascii_isprint(byte)) {
		g_string_append_c(text, (char)byte);
		return;
	}
	g_string_append_c(text, '\\');
	if (found)
		g_string_append_c(text, letters[found - special]);
	else if (precedes_digit)
		g_string_append_printf(text, "%03o", byte);
	else
		append_digits(text, byte, 8);
}

void detail_put_bytes(GString *detail, const uint8_t *bytes, size_t count, bool is_cut)
{
	g_string_append_c(detail, is_cut ? TOKEN_CUT_BYTES : TOKEN_BYTES);
	for (size_t i = 0; i < count; i++)
		append_escaped(detail, bytes[i],
			       i + 1 < count && bytes[i + 1] >= '0' && bytes[i + 1] <= '7');
	g_string_append_c(detail, '\0');
}

void detail_put_text(GString *detail, const uint8_t *bytes, size_t count, bool is_cut)
{
	if (memchr(bytes, '\0', count))
		return detail_put_bytes(detail, bytes, count, is_cut);
	g_string_append_c(detail, is_cut ? TOKEN_CUT_STRING : TOKEN_STRING);
	g_string_append_c(g_string_append_len(detail, (const char *)bytes, (gssize)count), '\0');
}

void detail_append_content(GString *text, const char *token)
{
	static const char letters[] = "tnvfr", meanings[] = "\t\n\v\f\r";

	if (*token != TOKEN_BYTES && *token != TOKEN_CUT_BYTES) {
		g_string_append(text, token + 1);
		return;
	}
	for (const char *at = token + 1; *at; at++) {
		unsigned byte = (uint8_t)*at;

		if (*at == '\\' && at[1] && !g_ascii_isdigit(at[1])) {
			const char *letter = strchr(letters, *++at);

			byte = (uint8_t)(letter ? meanings[letter - letters] : *at);
		} else if (*at == '\\') {
			byte = 0;
			for (int i = 0; i < 3 && at[1] >= '0' && at[1] <= '7'; i++)
				byte = byte * 8 + *++at - '0';
		}
		g_string_append_c(text, (char)byte);
	}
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
