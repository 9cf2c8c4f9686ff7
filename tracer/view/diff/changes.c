#include "tracer/view/diff/changes.h"

#include <inttypes.h>

#include "tracer/base/text.h"
#include "tracer/view/diff/markdown.h"
#include "tracer/view/footer.h"
#include "tracer/view/paths/path_lines.h"
#include "tracer/view/text/format.h"
#include "tracer/view/text/jsonl.h"

enum {
	NUMBER_WIDTH = 9
};

static const char *const kind_names[] = {
	[CHANGE_NEW] = "new",
	[CHANGE_CALLS] = "calls",
	[CHANGE_TIME] = "time",
	[CHANGE_GONE] = "gone",
};

static void append_json(GString *line, const struct change *change)
{
	g_autoptr(GString) path = g_string_new(NULL);
	bool is_time = change->kind == CHANGE_TIME;

	path_lines_append(path, change->path);
	json_t *object =
		json_pack("{ss ss so so sb}", "type", "change", "kind", kind_names[change->kind],
			  "path", jsonl_string(path->str), "function",
			  jsonl_string(change->path->name), "regression", change->fails);

	jsonl_set_number(object, is_time ? "old_ns" : "old_calls", change->before);
	jsonl_set_number(object, is_time ? "new_ns" : "new_calls", change->after);
	jsonl_set_number(object, "consequences", change->consequences);
	jsonl_append_line(line, object);
}

static void append_amount(GString *line, const struct change *change, uint64_t amount)
{
	g_string_append_c(line, ' ');
	if (change->kind == CHANGE_TIME)
		format_duration(line, amount, NUMBER_WIDTH);
	else
		g_string_append_printf(line, "%*" PRIu64, NUMBER_WIDTH, amount);
}

static void append_text(GString *line, const struct change *change, bool color)
{
	double percent = 100.0 * ((double)change->after / (double)MAX(change->before, 1) - 1);

	format_styled(line, color, change->fails ? STYLE_HEADING : STYLE_DIM,
		      change->fails ? "FAIL" : "ok  ");
	append_amount(line, change, change->before);
	append_amount(line, change, change->after);
	if (change->before && change->after)
		g_string_append_printf(line, " %+8.*f%%  ", ABS(percent) < 0.1 ? 3 : 1, percent);
	else
		g_string_append_printf(line, " %9s  ", kind_names[change->kind]);
	path_lines_append(line, change->path);
	format_style(line, color, STYLE_DIM);
	if (change->consequences)
		g_string_append_printf(line, " (and %" PRIu64 " path%s under it)",
				       change->consequences, text_plural(change->consequences));
	format_style(line, color, STYLE_NONE);
	g_string_append_c(line, '\n');
}

static void append_row(GString *line, const struct change *change)
{
	g_autoptr(GString) path = g_string_new(NULL);

	path_lines_append(path, change->path);
	append_amount(g_string_append(line, change->fails ? "| **FAIL** |" : "| ok |"), change,
		      change->before);
	append_amount(g_string_append(line, " |"), change, change->after);
	markdown_append_code(g_string_append(line, " | "), path->str);
	g_string_append(line, " |\n");
}

unsigned changes_print(const struct diff_form *form, const GArray *changes,
		       const struct stats *stats)
{
	const struct view_options *options = &form->view;
	struct output *output = form->output;
	GString *lines = output_buffer(output);
	unsigned failures = 0;

	if (form->is_markdown)
		g_string_append(lines, changes->len ? "| | Old | New | Path |\n|---|--:|--:|---|\n"
						    : "No call count has changed.\n");
	else if (changes->len && !options->json)
		g_string_append(lines, "           old       new    change  path\n");
	for (guint i = 0; i < changes->len; i++) {
		const struct change *change = &g_array_index(changes, struct change, i);

		failures += change->fails;
		if (options->json)
			append_json(lines, change);
		else if (form->is_markdown)
			append_row(lines, change);
		else
			append_text(lines, change, options->color);
		output_commit(output);
	}
	if (options->json) {
		json_t *footer = footer_json(stats, NULL);

		jsonl_set_number(footer, "changes", changes->len);
		jsonl_set_number(footer, "regressions", failures);
		jsonl_append_line(lines, footer);
	} else if (changes->len) {
		g_string_append_printf(lines, "%s%u change%s, %u past the limits\n",
				       form->is_markdown ? "\n" : "# ", changes->len,
				       text_plural(changes->len), failures);
	}
	return failures;
}
