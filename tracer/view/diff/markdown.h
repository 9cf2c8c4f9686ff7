/* Text from the target, in Markdown. */
#pragma once

#include <glib.h>

/* As code, which can hold no link, mention or markup, and is safe in a table's cell. */
void markdown_append_code(GString *line, const char *bytes);
