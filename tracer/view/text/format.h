/* The pieces that lines are made of. Numbers avoid printf, which would dominate a large tree. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "tracer/trace/sink.h"

enum style {
	STYLE_NONE,
	STYLE_DIM,
	STYLE_HEADING,
	STYLE_DURATION,
};

/* Switches to `style`, and does nothing without `color`. Lines must end in STYLE_NONE. */
void format_style(GString *line, bool color, enum style style);
void format_styled(GString *line, bool color, enum style style, const char *text);
void format_spaces(GString *line, int count);
void format_number(GString *line, uint64_t number);
/* Three significant digits and a unit, aligned to the right of `width` columns. */
void format_duration(GString *line, uint64_t ns, int width);
/* The same, after a ~ if it is rough. That takes a column of `width`. */
void format_estimate(GString *line, uint64_t ns, bool is_rough, int width);
/* Bytes from the target, made printable. */
void format_printable(GString *line, const char *bytes);
/* The columns that format_printable() would take. */
int format_width(const char *bytes);
/* Widens a table's column for these bytes, unless they are so long that they should overflow it. */
void format_fit(int *width, const char *bytes);
/* Printable, padded to `width`, and followed by the gap between columns. */
void format_cell(GString *line, const char *bytes, int width);
/* " [module]", as it follows a name. */
void format_module(GString *line, const char *module, bool color);
/* " at file:line", or nothing if `file` is NULL. */
void format_place(GString *line, const char *file, uint32_t number, bool color);
void format_frame(GString *line, const struct stack_frame *frame, bool color);
/* "name/tid", or for a lane "name/g7" or "name/c1"; printable. The caller frees it. */
char *format_task(const struct task *task);
