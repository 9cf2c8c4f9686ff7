#include "tracer/base/text.h"

#include <glib.h>
#include <stdbool.h>

static bool is_printable(gunichar c)
{
	switch (g_unichar_type(c)) {
	case G_UNICODE_CONTROL:
	case G_UNICODE_FORMAT: /* the bidirectional overrides reorder the rest of a line */
	case G_UNICODE_LINE_SEPARATOR:
	case G_UNICODE_PARAGRAPH_SEPARATOR:
		return false;
	default:
		/* These two are valid UTF-8, but XML has no way to write them. */
		return c != 0xfffe && c != 0xffff;
	}
}

static void append_escape(GString *text, unsigned char byte)
{
	if (byte == '\n')
		g_string_append(text, "\\n");
	else if (byte == '\t')
		g_string_append(text, "\\t");
	else
		g_string_append_printf(text, "\\x%02x", byte);
}

size_t text_printable_len(const char *bytes)
{
	gunichar c = g_utf8_get_char_validated(bytes, -1);

	return g_unichar_validate(c) && is_printable(c) ? g_utf8_next_char(bytes) - bytes : 0;
}

char *text_printable(const char *bytes)
{
	GString *text = g_string_new(NULL);

	while (*bytes) {
		size_t len = text_printable_len(bytes);

		if (len) {
			g_string_append_len(text, bytes, (gssize)len);
			bytes += len;
		} else {
			append_escape(text, *bytes++);
		}
	}
	return g_string_free(text, false);
}
