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

static GString *keyed(GString *detail, const char *key)
{
	if (key)
		detail_put(detail, TOKEN_KEY, key);
	return detail;
}

GString *argument_begin_word(GString *detail, const char *key)
{
	return g_string_append_c(keyed(detail, key), TOKEN_WORD);
}

void argument_end_word(GString *detail)
{
	g_string_append_c(detail, '\0');
}

void argument_put_number(GString *detail, const char *key, int64_t number)
{
	detail_put_number(keyed(detail, key), number);
}

void argument_put_address(GString *detail, const char *key, uint64_t addr)
{
	detail_put_address(keyed(detail, key), addr);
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
	const struct syscall_source *source = argument->source;
	const char *name = source->shows_files ? descriptors_name(source->descriptors, fd) : NULL;
	GString *detail = keyed(argument->detail, key);
	size_t start = detail->len;

	detail_put_number(detail, fd);
	if (!name)
		return;
	detail->str[start] = TOKEN_WORD;
	detail->str[detail->len - 1] = '<';
	argument_end_word(g_string_append_c(g_string_append(detail, name), '>'));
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
	detail_put_bytes(keyed(detail, key), bytes, count, count < size);
}

void argument_put_string(const struct argument *argument, uint64_t addr, uint64_t room)
{
	uint32_t most = argument->source->max_string;
	g_autofree uint8_t *bytes = g_malloc(most + 1);
	size_t count = argument_peek(argument, addr, bytes, CLAMP(room, 1, most + 1));
	size_t len = strnlen((const char *)bytes, MIN(count, room));

	if (count)
		detail_put_text(argument->detail, bytes, MIN(len, most),
				len > most || (len == count && count < room));
	else
		detail_put_address(argument->detail, addr);
}
