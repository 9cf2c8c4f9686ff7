#include "tracer/view/diff/markdown.h"

#include <string.h>

#include "tracer/base/text.h"

void markdown_append_code(GString *line, const char *bytes)
{
	g_autofree char *printable = text_printable(bytes);
	g_autoptr(GString) text = g_string_new(printable);
	size_t longest = 0;

	/* A bar ends a cell even inside code, and renderers differ over a backslash before it. */
	g_string_replace(text, "\\|", "\\ |", 0);
	g_string_replace(text, "|", "\\|", 0);
	for (const char *at = text->str; (at = strchr(at, '`')); at += strspn(at, "`"))
		longest = MAX(longest, strspn(at, "`"));
	g_autofree char *fence = g_strnfill(longest + 1, '`');
	const char *gap = longest ? " " : "";

	if (text->len)
		g_string_append_printf(line, "%s%s%s%s%s", fence, gap, text->str, gap, fence);
}
