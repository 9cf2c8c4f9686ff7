/* The heap view: the peak, the busiest stacks and what was never freed, as text or JSON Lines. */
#include <inttypes.h>

#include "tracer/view/format.h"
#include "tracer/view/heap.h"
#include "tracer/view/jsonl.h"

enum {
	SHOWN_STACKS = 5,
	SHOWN_FRAMES = 6,
	CHART_ROWS = 6,
	CHART_COLUMNS = LEDGER_MOMENTS / 2,
};

static struct stack_frame frame_of(const struct function *function)
{
	return (struct stack_frame){ function->name, function->module, function->file,
				     .line = function->line };
}

static int largest_first(const void *left, const void *right, void *figure)
{
	uint64_t a = ledger_figure(*(struct account *const *)left, GPOINTER_TO_INT(figure));
	uint64_t b = ledger_figure(*(struct account *const *)right, GPOINTER_TO_INT(figure));

	return (a < b) - (a > b);
}

static json_t *to_json(const char *type, const struct account *account)
{
	json_t *object = json_pack("{ss}", "type", type);

	jsonl_set_number(object, "allocations", account->allocations);
	jsonl_set_number(object, "bytes", account->bytes);
	jsonl_set_number(object, "peak_bytes", account->peak_bytes);
	jsonl_set_number(object, "leaked_bytes", account->leaked_bytes);
	jsonl_set_number(object, "leaked_blocks", account->leaked_blocks);
	return object;
}

static void print_json(struct output *output, const struct ledger *ledger)
{
	json_t *total = to_json("heap", &ledger->total);

	jsonl_set_number(total, "frees", ledger->frees);
	jsonl_append_line(output_buffer(output), total);
	g_ptr_array_sort_with_data(ledger->accounts, largest_first, GINT_TO_POINTER(FIGURE_PEAK));
	for (guint i = 0; i < ledger->accounts->len; i++) {
		const struct account *account = ledger->accounts->pdata[i];
		json_t *object = to_json("site", account), *stack = json_array();

		for (const struct heap_site *site = account->site; site; site = site->caller) {
			struct stack_frame frame = frame_of(site->function);

			json_array_append_new(stack, jsonl_frame(&frame));
		}
		json_object_set_new(object, "stack", stack);
		jsonl_append_line(output_buffer(output), object);
		output_commit(output);
	}
}

static void append_size(GString *line, uint64_t bytes, int width)
{
	g_autofree char *text = g_format_size_full(bytes, G_FORMAT_SIZE_IEC_UNITS);
	g_autoptr(GString) plain = g_string_new(text);

	g_string_replace(plain, "\u00a0", " ", 0);
	g_string_append_printf(line, "%*s", width, plain->str);
}

static void append_chart(GString *lines, const struct ledger *ledger)
{
	unsigned stride = (ledger->moment_count + CHART_COLUMNS - 1) / CHART_COLUMNS;
	double row_bytes = (double)ledger->total.peak_bytes / CHART_ROWS;

	for (int row = CHART_ROWS; row-- > 0;) {
		if (row == CHART_ROWS - 1)
			append_size(lines, ledger->total.peak_bytes, 11);
		else
			format_spaces(lines, 11);
		g_string_append(lines, " |");
		for (unsigned i = 0; i < ledger->moment_count; i += stride) {
			uint64_t most =
				MAX(ledger->moments[i],
				    ledger->moments[MIN(i + stride, ledger->moment_count) - 1]);
			double height = (double)most / row_bytes - row;

			g_string_append_c(lines, height > 0.5 ? '#' : height > 0 ? '.' : ' ');
		}
		g_string_truncate(lines, strlen(g_strchomp(lines->str)));
		g_string_append_c(lines, '\n');
	}
	g_string_append_printf(lines, "%11s +", "0");
	for (unsigned i = 0; i < ledger->moment_count; i += stride)
		g_string_append_c(lines, '-');
	format_duration(g_string_append_c(lines, ' '), ledger->end_ns - ledger->start_ns, 0);
	g_string_append_c(lines, '\n');
}

static void append_stack(GString *lines, const struct heap_site *site, int indent, bool color)
{
	if (!site)
		g_string_append(lines, "(unknown stack)\n");
	for (int shown = 0; site && shown <= SHOWN_FRAMES; site = site->caller, shown++) {
		struct stack_frame frame = frame_of(site->function);

		format_spaces(lines, shown ? indent : 0);
		format_styled(lines, color, STYLE_DIM,
			      shown == SHOWN_FRAMES ? "<- ..."
			      : shown		    ? "<- "
						    : "");
		frame.module = site->function->in_library ? frame.module : NULL;
		if (shown < SHOWN_FRAMES)
			format_frame(lines, &frame, color);
		g_string_append_c(lines, '\n');
	}
}

static void append_section(GString *lines, const struct ledger *ledger, enum figure figure,
			   const char *title, bool color)
{
	uint64_t whole = ledger_figure(&ledger->total, figure), rest = whole;
	guint shown = 0, count = 0;

	if (!whole)
		return;
	format_styled(g_string_append_c(lines, '\n'), color, STYLE_HEADING, title);
	g_string_append_c(lines, '\n');
	g_ptr_array_sort_with_data(ledger->accounts, largest_first, GINT_TO_POINTER(figure));
	for (;
	     count < ledger->accounts->len && ledger_figure(ledger->accounts->pdata[count], figure);
	     count++) {
		const struct account *account = ledger->accounts->pdata[count];
		uint64_t bytes = ledger_figure(account, figure);
		size_t start = lines->len;

		if (count >= SHOWN_STACKS)
			continue;
		append_size(lines, bytes, 11);
		g_string_append_printf(lines, " %5.1f%%  ", 100.0 * (double)bytes / (double)whole);
		if (figure != FIGURE_PEAK)
			g_string_append_printf(lines, "%9" PRIu64 "x  ",
					       figure == FIGURE_BYTES ? account->allocations
								      : account->leaked_blocks);
		append_stack(lines, account->site, (int)(lines->len - start), color);
		rest -= bytes;
		shown++;
	}
	if (count == shown)
		return;
	append_size(lines, rest, 11);
	g_string_append_printf(lines, " %5.1f%%  in %u more; --json has them all\n",
			       100.0 * (double)rest / (double)whole, count - shown);
}

void heap_report_print(struct output *output, const struct view_options *options,
		       const struct ledger *ledger)
{
	const struct account *total = &ledger->total;
	GString *lines = output_buffer(output);

	if (options->json)
		return print_json(output, ledger);
	g_string_append_printf(
		lines, "%" PRIu64 " allocations of %" PRIu64 " bytes, and %" PRIu64 " frees\n",
		total->allocations, total->bytes, ledger->frees);
	g_string_append_printf(lines,
			       "peak: %" PRIu64 " bytes\nnever freed: %" PRIu64 " bytes in %" PRIu64
			       " blocks, which includes memory that is still reachable\n",
			       total->peak_bytes, total->leaked_bytes, total->leaked_blocks);
	if (total->peak_bytes)
		append_chart(g_string_append_c(lines, '\n'), ledger);
	append_section(lines, ledger, FIGURE_PEAK, "Held at the peak", options->color);
	append_section(lines, ledger, FIGURE_BYTES, "Allocated most", options->color);
	append_section(lines, ledger, FIGURE_LEAKED, "Never freed", options->color);
}
