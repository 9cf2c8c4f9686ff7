/* The heap view: the peak, the busiest stacks and what was never freed, as text or JSON Lines. */
#include <inttypes.h>

#include "tracer/view/format.h"
#include "tracer/view/heap.h"
#include "tracer/view/jsonl.h"

enum {
	SHOWN_STACKS = 5,
	SHOWN_FRAMES = 10,
	STACK_INDENT = 10,
	KIB = 1024,
	CHART_ROWS = 6,
	CHART_COLUMNS = LEDGER_MOMENTS / 2,
};

static struct stack_frame frame_of(const struct heap_site *site)
{
	return (struct stack_frame){ site->function->name, site->function->module, site->file,
				     .line = site->line };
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
			struct stack_frame frame = frame_of(site);

			json_array_append_new(stack, jsonl_frame(&frame));
		}
		json_object_set_new(object, "stack", stack);
		jsonl_append_line(output_buffer(output), object);
		output_commit(output);
	}
}

static void append_size(GString *line, uint64_t bytes, int width)
{
	static const char *const units[] = { "KiB", "MiB", "GiB", "TiB", "PiB", "EiB" };
	unsigned unit = bytes < KIB ? 0 : (63 - __builtin_clzll(bytes)) / 10;

	if (unit)
		g_string_append_printf(line, "%*.1f %s", MAX(width - 4, 0),
				       (double)bytes / (double)(UINT64_C(1) << 10 * unit),
				       units[unit - 1]);
	else
		g_string_append_printf(line, "%*" PRIu64 " B", MAX(width - 2, 0), bytes);
}

static void append_count(GString *line, uint64_t count, const char *noun)
{
	g_string_append_printf(line, "%" PRIu64 " %s%s", count, noun, count == 1 ? "" : "s");
}

static void append_bytes(GString *line, uint64_t bytes)
{
	append_count(line, bytes, "byte");
	if (bytes < KIB)
		return;
	append_size(g_string_append(line, " ("), bytes, 0);
	g_string_append_c(line, ')');
}

/* The most that was live in one column's time. */
static uint64_t column_bytes(const struct ledger *ledger, unsigned column)
{
	unsigned first = column * ledger->moment_count / CHART_COLUMNS;
	uint64_t most = ledger->moments[first];

	for (unsigned i = first; i < (column + 1) * ledger->moment_count / CHART_COLUMNS; i++)
		most = MAX(most, ledger->moments[i]);
	return most;
}

static void append_chart(GString *lines, const struct ledger *ledger)
{
	double row_bytes = (double)ledger->total.peak_bytes / CHART_ROWS;

	for (int row = CHART_ROWS; row-- > 0;) {
		if (row == CHART_ROWS - 1)
			append_size(lines, ledger->total.peak_bytes, 11);
		else
			format_spaces(lines, 11);
		g_string_append(lines, " |");
		for (unsigned column = 0; column < CHART_COLUMNS; column++) {
			double height = (double)column_bytes(ledger, column) / row_bytes - row;

			g_string_append_c(lines, height > 0.5 ? '#' : height > 0 ? '.' : ' ');
		}
		g_string_truncate(lines, strlen(g_strchomp(lines->str)));
		g_string_append_c(lines, '\n');
	}
	g_string_append_printf(lines, "%11s +", "0");
	for (unsigned column = 0; column < CHART_COLUMNS; column++)
		g_string_append_c(lines, '-');
	format_duration(g_string_append_c(lines, '\n'), ledger->end_ns - ledger->start_ns,
			13 + CHART_COLUMNS);
	g_string_append_c(lines, '\n');
}

static void append_stack(GString *lines, const struct heap_site *site, bool color)
{
	unsigned count = 0;

	if (!site)
		g_string_append_printf(lines, "%*s(unknown stack)\n", STACK_INDENT, "");
	for (; site; site = site->caller) {
		struct stack_frame frame = frame_of(site);

		if (++count > SHOWN_FRAMES)
			continue;
		format_spaces(lines, STACK_INDENT);
		format_styled(lines, color, STYLE_DIM, count > 1 ? "<- " : "");
		if (!site->function->in_library || site->function->is_unnamed)
			frame.module = NULL;
		format_frame(lines, &frame, color);
		g_string_append_c(lines, '\n');
	}
	if (count <= SHOWN_FRAMES)
		return;
	format_spaces(lines, STACK_INDENT);
	format_styled(lines, color, STYLE_DIM, "<- ");
	append_count(lines, count - SHOWN_FRAMES, "more call");
	g_string_append_c(lines, '\n');
}

static void append_share(GString *lines, uint64_t bytes, uint64_t whole)
{
	g_string_append_printf(lines, "%7.1f%%  ", 100.0 * (double)bytes / (double)whole);
	append_bytes(lines, bytes);
}

static void append_account(GString *lines, const struct account *account, enum figure figure,
			   uint64_t whole, bool color)
{
	append_share(lines, ledger_figure(account, figure), whole);
	if (figure == FIGURE_LEAKED)
		append_count(g_string_append(lines, " in "), account->leaked_blocks, "block");
	else if (figure != FIGURE_PEAK)
		append_count(g_string_append(lines, " in "), account->allocations, "allocation");
	append_stack(g_string_append_c(lines, '\n'), account->site, color);
}

static void append_section(GString *lines, const struct ledger *ledger, enum figure figure,
			   const char *title, bool color)
{
	uint64_t whole = ledger_figure(&ledger->total, figure), rest = 0;
	guint unshown = 0;

	if (!whole)
		return;
	format_styled(g_string_append_c(lines, '\n'), color, STYLE_HEADING, title);
	g_string_append_c(lines, '\n');
	g_ptr_array_sort_with_data(ledger->accounts, largest_first, GINT_TO_POINTER(figure));
	for (guint i = 0; i < ledger->accounts->len; i++) {
		const struct account *account = ledger->accounts->pdata[i];

		if (!ledger_figure(account, figure))
			break;
		if (i < SHOWN_STACKS) {
			append_account(lines, account, figure, whole, color);
		} else {
			rest += ledger_figure(account, figure);
			unshown++;
		}
	}
	if (!unshown)
		return;
	append_share(lines, rest, whole);
	append_count(g_string_append(lines, " from "), unshown, "more stack");
	g_string_append(lines, "; --json has them all\n");
}

void heap_report_print(struct output *output, const struct view_options *options,
		       const struct ledger *ledger)
{
	const struct account *total = &ledger->total;
	GString *lines = output_buffer(output);

	if (options->json)
		return print_json(output, ledger);
	append_bytes(g_string_append(lines, "allocated:   "), total->bytes);
	append_count(g_string_append(lines, " in "), total->allocations, "allocation");
	append_count(g_string_append(lines, ", with "), ledger->frees, "free");
	append_bytes(g_string_append(lines, "\npeak:        "), total->peak_bytes);
	append_bytes(g_string_append(lines, "\nnever freed: "), total->leaked_bytes);
	append_count(g_string_append(lines, " in "), total->leaked_blocks, "block");
	g_string_append(lines, "; this includes memory that is still reachable\n");
	if (total->peak_bytes)
		append_chart(g_string_append_c(lines, '\n'), ledger);
	append_section(lines, ledger, FIGURE_PEAK, "Held at the peak", options->color);
	append_section(lines, ledger, FIGURE_BYTES, "Allocated most", options->color);
	append_section(lines, ledger, FIGURE_LEAKED, "Never freed", options->color);
}
