#include "tracer/view/text/format.h"

#include <string.h>

#include "tracer/base/text.h"

enum {
	UINT64_DIGITS = 20,
	COLUMN_GAP = 2,
	/* One long C++ name should not push the next column off the screen in every row. */
	MAX_COLUMN_WIDTH = 48,
};

void format_style(GString *line, bool color, enum style style)
{
	static const char *const escapes[] = {
		[STYLE_NONE] = "\033[0m",
		[STYLE_DIM] = "\033[2m",
		[STYLE_HEADING] = "\033[1m",
		[STYLE_DURATION] = "\033[36m",
	};

	if (color)
		g_string_append(line, escapes[style]);
}

void format_styled(GString *line, bool color, enum style style, const char *text)
{
	format_style(line, color, style);
	g_string_append(line, text);
	format_style(line, color, STYLE_NONE);
}

void format_spaces(GString *line, int count)
{
	if (count <= 0)
		return;
	g_string_set_size(line, line->len + count);
	memset(line->str + line->len - count, ' ', count);
}

/* Writes backwards from `end`, and returns the first character. */
static char *put_decimal(char *end, uint64_t number, int decimals)
{
	do {
		*--end = '0' + number % 10;
		number /= 10;
		if (--decimals == 0)
			*--end = '.';
	} while (number);
	return end;
}

void format_number(GString *line, uint64_t number)
{
	char digits[UINT64_DIGITS];
	char *end = digits + sizeof(digits);
	const char *start = put_decimal(end, number, 0);

	g_string_append_len(line, start, end - start);
}

void format_duration(GString *line, uint64_t ns, int width)
{
	/* Each step counts in ten times the unit of the one before. */
	static const struct {
		const char *unit;
		int decimals;
	} steps[] = {
		{ "ns", 0 }, { "us", 2 }, { "us", 1 }, { "us", 0 }, { "ms", 2 },
		{ "ms", 1 }, { "ms", 0 }, { "s", 2 },  { "s", 1 },  { "s", 0 },
	};
	uint64_t rounded = ns;
	size_t step = 0;

	for (; rounded >= 1000 && step + 1 < G_N_ELEMENTS(steps); step++) {
		rounded = ns / 10 + (ns % 10 >= 5);
		ns /= 10;
	}

	char digits[UINT64_DIGITS];
	char *end = digits + sizeof(digits);
	const char *start = put_decimal(end, rounded, steps[step].decimals);

	format_spaces(line, width - (int)(end - start) - (int)strlen(steps[step].unit));
	g_string_append_len(line, start, end - start);
	g_string_append(line, steps[step].unit);
}

static int columns_of(const char *text)
{
	int columns = 0;

	for (; *text; text = g_utf8_next_char(text)) {
		gunichar c = g_utf8_get_char(text);

		if (!g_unichar_iszerowidth(c))
			columns += g_unichar_iswide(c) ? 2 : 1;
	}
	return columns;
}

void format_printable(GString *line, const char *bytes)
{
	g_autofree char *text = text_printable(bytes);

	g_string_append(line, text);
}

int format_width(const char *bytes)
{
	g_autofree char *text = text_printable(bytes);

	return columns_of(text);
}

void format_fit(int *width, const char *bytes)
{
	int needed = format_width(bytes);

	if (needed > *width && needed <= MAX_COLUMN_WIDTH)
		*width = needed;
}

void format_cell(GString *line, const char *bytes, int width)
{
	g_autofree char *text = text_printable(bytes);

	g_string_append(line, text);
	format_spaces(line, width - columns_of(text));
	format_spaces(line, COLUMN_GAP);
}

void format_module(GString *line, const char *module, bool color)
{
	format_style(line, color, STYLE_DIM);
	g_string_append(line, " [");
	format_printable(line, module);
	g_string_append_c(line, ']');
	format_style(line, color, STYLE_NONE);
}

void format_place(GString *line, const char *file, uint32_t number, bool color)
{
	if (!file)
		return;
	format_style(line, color, STYLE_DIM);
	format_printable(g_string_append(line, " at "), file);
	format_number(g_string_append_c(line, ':'), number);
	format_style(line, color, STYLE_NONE);
}

void format_frame(GString *line, const struct stack_frame *frame, bool color)
{
	format_printable(line, frame->function ?: "?");
	if (frame->has_il_offset)
		g_string_append_printf(line, "+IL_%04x", frame->il_offset);
	if (frame->module)
		format_module(line, frame->module, color);
	format_place(line, frame->file, frame->line, color);
	if (frame->is_inlined)
		format_styled(line, color, STYLE_DIM, " (inlined)");
}

char *format_task(const struct task *task)
{
	g_autofree char *name = g_strndup(task->name, sizeof(task->name));
	g_autofree char *text = text_printable(name);

	if (task->lane_kind)
		return g_strdup_printf("%s/%c%" G_GUINT64_FORMAT, text,
				       task->lane_kind == LANE_GOROUTINE ? 'g' : 'c', task->lane);
	return g_strdup_printf("%s/%d", text, task->tid);
}

void format_estimate(GString *line, uint64_t ns, bool is_rough, int width)
{
	gsize start = line->len;

	format_duration(line, ns, width);
	if (!is_rough)
		return;
	gsize spaces = strspn(line->str + start, " ");

	if (spaces)
		line->str[start + spaces - 1] = '~';
	else
		g_string_insert_c(line, (gssize)start, '~');
}
