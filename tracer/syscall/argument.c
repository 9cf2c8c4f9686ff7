#include "tracer/syscall/argument.h"

#include <inttypes.h>

#include "tracer/value/value_source.h"

size_t argument_peek(const struct argument *argument, uint64_t addr, void *bytes, size_t size)
{
	const struct syscall_source *source = argument->source;

	return addr && source->max_string ? source->peek(source->context, addr, bytes, size) : 0;
}

size_t argument_peek_values(void *context, uint64_t addr, void *bytes, size_t size)
{
	return value_source_peek(context, addr, bytes, size);
}

bool argument_read(const struct argument *argument, void *bytes, size_t size)
{
	if (argument_peek(argument, argument->value, bytes, size) == size)
		return true;
	argument_put_address(argument->detail, NULL, argument->value);
	return false;
}

uint64_t argument_next(const struct argument *argument)
{
	return argument->call->args[argument->index + 1];
}

static GString *begin(GString *detail, const char *key, enum token kind)
{
	if (key)
		detail_put(detail, TOKEN_KEY, key);
	return g_string_append_c(detail, (char)kind);
}

GString *argument_begin_word(GString *detail, const char *key)
{
	return begin(detail, key, TOKEN_WORD);
}

void argument_end_word(GString *detail)
{
	g_string_append_c(detail, '\0');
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

void argument_put_number(GString *detail, const char *key, int64_t number)
{
	begin(detail, key, TOKEN_LITERAL);
	if (number < 0)
		g_string_append_c(detail, '-');
	append_digits(detail, number < 0 ? -(uint64_t)number : (uint64_t)number, 10);
	argument_end_word(detail);
}

void argument_put_address(GString *detail, const char *key, uint64_t addr)
{
	g_string_append(begin(detail, key, addr ? TOKEN_WORD : TOKEN_LITERAL),
			addr ? "0x" : "null");
	if (addr)
		append_digits(detail, addr, 16);
	argument_end_word(detail);
}

void argument_put_constants(GString *detail, const char *key, const struct constants *constants,
			    uint32_t value)
{
	size_t start = argument_begin_word(detail, key)->len;

	constants_spell(detail, constants, value);
	if (g_str_equal(detail->str + start, "0"))
		detail->str[start - 1] = TOKEN_LITERAL;
	argument_end_word(detail);
}

void argument_put_fd(const struct argument *argument, const char *key, int fd)
{
	const char *name = argument->source->shows_files
				   ? descriptors_name(argument->source->descriptors, fd)
				   : NULL;
	GString *detail = argument->detail;

	if (!name) {
		argument_put_number(detail, key, fd);
		return;
	}
	append_digits(argument_begin_word(detail, key), fd, 10);
	g_string_append_c(g_string_append(g_string_append_c(detail, '<'), name), '>');
	argument_end_word(detail);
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

void argument_put_bytes(const struct argument *argument, const char *key, uint64_t addr,
			uint64_t size)
{
	size_t wanted = MIN(size, argument->source->max_string);
	g_autofree uint8_t *bytes = g_malloc0(wanted + 1);
	size_t count = wanted ? argument_peek(argument, addr, bytes, wanted) : 0;
	GString *detail = argument->detail;

	if (!addr || (size && !count)) {
		argument_put_address(detail, key, addr);
		return;
	}
	begin(detail, key, count < size ? TOKEN_CUT_BYTES : TOKEN_BYTES);
	for (size_t i = 0; i < count; i++)
		append_escaped(detail, bytes[i], bytes[i + 1] >= '0' && bytes[i + 1] <= '7');
	argument_end_word(detail);
}
