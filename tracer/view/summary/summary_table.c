#include "tracer/view/summary/summary_table.h"

#include <inttypes.h>
#include <string.h>

#include "tracer/base/text.h"
#include "tracer/view/text/format.h"
#include "tracer/view/text/jsonl.h"
#include "tracer/view/tree/details.h"

enum {
	DURATION_WIDTH = 7,
	SAMPLES_WIDTH = 8,
};

struct layout {
	int calls_width;
	int thread_width;
	int name_width;
	double all_self_ns;
	bool is_sampled;
	bool has_waits;
	int group_width; /* 0 if there are no groups */
};

static int compare_numbers(uint64_t a, uint64_t b)
{
	return (a > b) - (a < b);
}

/* Where the waits are known, the table goes by the time that was spent running. */
static uint64_t self_cpu_ns(const struct summary_row *row)
{
	return row->self_ns - row->self_waits_ns;
}

static uint64_t cpu_ns(const struct summary_row *row)
{
	return row->total_ns - waits_sum(row->waits);
}

static uint64_t sort_value(const struct summary_row *row, enum sort_key key)
{
	const uint64_t values[] = {
		[SORT_SELF] = self_cpu_ns(row),
		[SORT_TOTAL] = row->total_ns,
		[SORT_CALLS] = row->calls,
		[SORT_P50] = row->p50_ns,
		[SORT_P99] = row->p99_ns,
		[SORT_MAX] = row->max_ns,
		[SORT_NAME] = 0,
		[SORT_CPU] = cpu_ns(row),
		[SORT_BLOCKED] = row->waits.blocked_ns,
	};

	return values[key];
}

static int compare_rows(const void *left, const void *right, void *key_pointer)
{
	const struct summary_row *a = left;
	const struct summary_row *b = right;
	enum sort_key key = GPOINTER_TO_INT(key_pointer);
	int order = compare_numbers(sort_value(b, key), sort_value(a, key));

	/* Most rows of a sampled profile have no time. */
	if (!order && key <= SORT_TOTAL && !sort_value(a, key))
		order = compare_numbers(b->total_ns, a->total_ns)
				?: compare_numbers(b->calls, a->calls);
	if (!order)
		order = strcmp(a->function->name, b->function->name);
	if (!order)
		order = strcmp(a->function->module, b->function->module);
	if (!order)
		order = compare_numbers(a->function->vaddr, b->function->vaddr);
	if (!order && a->task)
		order = compare_numbers(a->task->tid, b->task->tid);
	if (!order)
		order = g_strcmp0(a->group, b->group);
	return order;
}

static void append_json_row(GString *line, const struct summary_row *row, bool is_sampled,
			    const char *kind)
{
	json_t *object = kind ? json_pack("{ss so}", "type", kind, "module",
					  jsonl_string(row->function->module))
			      : jsonl_function(row->function);

	if (kind)
		json_object_set_new(object, kind, jsonl_string(row->function->name));
	jsonl_set_task(object, row->task);
	jsonl_set_number(object, "calls", row->calls);
	if (row->function->is_partial)
		json_object_set_new(object, "partial", json_true());
	jsonl_set_number(object, "total_ns", row->total_ns);
	jsonl_set_number(object, "self_ns", row->self_ns);
	if (row->has_waits) {
		jsonl_set_number(object, "cpu_ns", cpu_ns(row));
		jsonl_set_number(object, "blocked_ns", row->waits.blocked_ns);
		jsonl_set_number(object, "runnable_ns", row->waits.runnable_ns);
		jsonl_set_number(object, "self_cpu_ns", self_cpu_ns(row));
	}
	if (is_sampled) {
		jsonl_set_number(object, "samples", row->samples);
	} else {
		jsonl_set_number(object, "p50_ns", row->p50_ns);
		jsonl_set_number(object, "p99_ns", row->p99_ns);
		jsonl_set_number(object, "max_ns", row->max_ns);
	}
	json_object_set_new(object, "rough", json_boolean(row->is_self_rough));
	if (row->function->is_inlined)
		json_object_set_new(object, "inlined", json_true());
	if (row->function->is_uncounted)
		json_object_set_new(object, "uncounted", json_true());
	jsonl_append(line, object);
	if (row->group) {
		g_string_append(g_string_truncate(line, line->len - 1), ",\"group\":");
		details_append_value(line, row->group, true);
		g_string_append_c(line, '}');
	}
	g_string_append_c(line, '\n');
}

/* The caller frees it. */
static char *group_of(const struct summary_row *row)
{
	GString *text = g_string_new(NULL);

	if (row->group)
		details_append_value(text, row->group, false);
	return g_string_free(text, false);
}

static bool has_waits(const GArray *rows)
{
	for (unsigned i = 0; i < rows->len; i++)
		if (g_array_index(rows, struct summary_row, i).has_waits)
			return true;
	return false;
}

static struct layout measure(const GArray *rows, unsigned shown, bool is_sampled)
{
	struct layout layout = { strlen("calls"),
				 strlen("thread"),
				 strlen("function"),
				 0,
				 is_sampled,
				 has_waits(rows),
				 0 };

	for (unsigned i = 0; i < rows->len; i++) {
		const struct summary_row *row = &g_array_index(rows, struct summary_row, i);
		g_autofree char *thread = row->task ? format_task(row->task) : NULL;
		int calls_width = g_snprintf(NULL, 0, "%" PRIu64, row->calls);

		layout.all_self_ns += self_cpu_ns(row);
		if (i >= shown)
			continue;
		layout.calls_width = MAX(layout.calls_width, calls_width);
		if (thread)
			format_fit(&layout.thread_width, thread);
		format_fit(&layout.name_width, row->function->name);
		g_autofree char *group = group_of(row);

		if (row->group)
			layout.group_width = MAX(layout.group_width, (int)strlen("group"));
		format_fit(&layout.group_width, group);
	}
	return layout;
}

static void append_heading(GString *line, const struct layout *layout,
			   const struct view_options *options)
{
	format_style(line, options->color, STYLE_HEADING);
	g_string_append_printf(line, "%s   total  %*s %s  ",
			       layout->has_waits ? "self% self cpu     cpu blocked runnable"
						 : "self%    self",
			       layout->calls_width, "calls",
			       layout->is_sampled ? "samples" : "    p50     p99     max");
	if (options->per_thread)
		format_cell(line, "thread", layout->thread_width);
	if (layout->group_width)
		format_cell(line, "group", layout->group_width);
	if (!options->rows_are || !g_str_equal(options->rows_are, "module"))
		format_cell(line, options->rows_are ?: "function", layout->name_width);
	g_string_append(line, "module");
	format_style(line, options->color, STYLE_NONE);
	g_string_append_c(line, '\n');
}

static void append_duration(GString *line, uint64_t ns, bool is_rough)
{
	g_string_append_c(line, ' ');
	format_estimate(line, ns, is_rough, DURATION_WIDTH);
}

static void append_text_row(GString *line, const struct layout *layout,
			    const struct summary_row *row, bool color)
{
	g_string_append_printf(line, "%5.1f",
			       100.0 * self_cpu_ns(row) / MAX(layout->all_self_ns, 1));
	format_style(line, color, STYLE_DURATION);
	format_spaces(line, layout->has_waits);
	append_duration(line, self_cpu_ns(row), row->is_self_rough);
	if (layout->has_waits) {
		append_duration(line, cpu_ns(row), row->is_total_rough);
		append_duration(line, row->waits.blocked_ns, false);
		append_duration(g_string_append_c(line, ' '), row->waits.runnable_ns, false);
	}
	append_duration(line, row->total_ns, row->is_total_rough);
	format_style(line, color, STYLE_NONE);
	if (row->function->is_inlined || row->function->is_uncounted)
		g_string_append_printf(line, "  %*s", layout->calls_width, "-");
	else
		g_string_append_printf(line, "  %*" PRIu64, layout->calls_width, row->calls);
	if (layout->is_sampled) {
		g_string_append_printf(line, "%*" PRIu64, SAMPLES_WIDTH, row->samples);
	} else {
		append_duration(line, row->p50_ns, false);
		append_duration(line, row->p99_ns, false);
		append_duration(line, row->max_ns, false);
	}
	g_string_append(line, "  ");
	if (row->task) {
		g_autofree char *thread = format_task(row->task);

		format_cell(line, thread, layout->thread_width);
	}
	if (layout->group_width) {
		g_autofree char *group = group_of(row);

		format_cell(line, group, layout->group_width);
	}
	if (row->function->name != row->function->module) {
		format_cell(line, row->function->name, layout->name_width);
		format_style(line, color, STYLE_DIM);
	}
	format_printable(line, row->function->module);
	format_style(line, color, STYLE_NONE);
	format_place(line, row->function->file, row->function->line, color);
	if (row->function->is_partial)
		g_string_append(line, " (partial)");
	if (row->function->is_inlined)
		g_string_append(line, " (inlined)");
	g_string_append_c(line, '\n');
}

static void append_rest(GString *line, const struct layout *layout, const GArray *rows,
			unsigned shown)
{
	double self_ns = 0;

	for (unsigned i = shown; i < rows->len; i++)
		self_ns += self_cpu_ns(&g_array_index(rows, struct summary_row, i));
	g_string_append_printf(line,
			       "# %u more row%s, with %.1f%% of self time; --top=all shows all\n",
			       rows->len - shown, text_plural(rows->len - shown),
			       100 * self_ns / MAX(layout->all_self_ns, 1));
}

void summary_table_print(struct output *output, const struct view_options *options, GArray *rows,
			 bool is_sampled)
{
	GString *lines = output_buffer(output);
	struct layout layout = { 0 };
	unsigned shown = MIN(rows->len, options->top ?: UINT32_MAX);

	g_array_sort_with_data(
		rows, compare_rows,
		GINT_TO_POINTER(!options->has_sort && has_waits(rows) ? SORT_CPU : options->sort));
	if (!options->json) {
		layout = measure(rows, shown, is_sampled);
		append_heading(lines, &layout, options);
	}
	for (unsigned i = 0; i < shown; i++) {
		const struct summary_row *row = &g_array_index(rows, struct summary_row, i);

		if (options->json)
			append_json_row(lines, row, is_sampled, options->rows_are);
		else
			append_text_row(lines, &layout, row, options->color);
		output_commit(output);
	}
	if (shown < rows->len && !options->json)
		append_rest(lines, &layout, rows, shown);
}
