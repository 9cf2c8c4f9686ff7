/* The heap view as text: the totals, a chart, and the stacks that matter most. */
#include <inttypes.h>

#include "tracer/view/heap/heap.h"
#include "tracer/view/heap/heap_rows.h"
#include "tracer/view/text/format.h"

enum {
	SHOWN_STACKS = 10,
	SHOWN_MAPPINGS = 5,
	COLUMN = 13,
	KIB = 1024,
	CHART_ROWS = 6,
	CHART_COLUMNS = LIVE_BLOCKS_SAMPLES / 2,
};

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
static uint64_t column_bytes(const struct live_blocks *blocks, unsigned column)
{
	unsigned first = column * blocks->sample_count / CHART_COLUMNS;
	uint64_t most = blocks->samples[first];

	for (unsigned i = first; i < (column + 1) * blocks->sample_count / CHART_COLUMNS; i++)
		most = MAX(most, blocks->samples[i]);
	return most;
}

static void append_chart(GString *lines, const struct live_blocks *blocks)
{
	double row_bytes = (double)blocks->overall.peak_bytes / CHART_ROWS;

	for (int row = CHART_ROWS; row-- > 0;) {
		if (row == CHART_ROWS - 1)
			append_size(lines, blocks->overall.peak_bytes, 11);
		else
			format_spaces(lines, 11);
		g_string_append(lines, " |");
		for (unsigned column = 0; column < CHART_COLUMNS; column++) {
			double height = (double)column_bytes(blocks, column) / row_bytes - row;

			g_string_append_c(lines, height > 0.5 ? '#' : height > 0 ? '.' : ' ');
		}
		g_string_truncate(lines, strlen(g_strchomp(lines->str)));
		g_string_append_c(lines, '\n');
	}
	g_string_append_printf(lines, "%11s +", "0");
	for (unsigned column = 0; column < CHART_COLUMNS; column++)
		g_string_append_c(lines, '-');
	format_duration(g_string_append_c(lines, '\n'), blocks->end_ns - blocks->start_ns,
			13 + CHART_COLUMNS);
	g_string_append_c(lines, '\n');
}

static void append_totals(GString *lines, const struct live_blocks *blocks)
{
	const struct stack_totals *total = &blocks->overall;

	append_bytes(g_string_append(lines, "allocated:   "), total->bytes);
	append_count(g_string_append(lines, " in "), total->allocations, "allocation");
	append_count(g_string_append(lines, ", with "), blocks->frees, "free");
	if (!blocks->lacks_temporaries && total->temporary)
		append_count(g_string_append(lines, "\ntemporary:   "), total->temporary,
			     "allocation");
	append_bytes(g_string_append(lines, "\npeak:        "), total->peak_bytes);
	append_bytes(g_string_append(lines, "\nnever freed: "), total->leaked_bytes);
	append_count(g_string_append(lines, " in "), total->leaked_blocks, "block");
	g_string_append(lines, "; this includes memory that is still reachable\n");
	if (!blocks->scans)
		return;
	append_bytes(g_string_append(lines, "unreachable: "), total->unreachable_bytes);
	append_count(g_string_append(lines, " in "), total->unreachable_blocks, "block");
	format_duration(g_string_append(lines, "; the scan paused the program for "),
			blocks->longest_scan_ns, 0);
	g_string_append_c(lines, '\n');
}

static void append_cell(GString *line, uint64_t number, bool is_size)
{
	if (!number)
		g_string_append_printf(line, "%*s", COLUMN, "-");
	else if (is_size)
		append_size(line, number, COLUMN);
	else
		g_string_append_printf(line, "%*" PRIu64, COLUMN, number);
}

static void append_row(GString *lines, const struct live_blocks *blocks, const struct heap_row *row)
{
	if (blocks->scans)
		append_cell(lines, row->totals.unreachable_bytes, true);
	append_cell(lines, row->totals.leaked_bytes, true);
	append_cell(lines, row->totals.peak_bytes, true);
	append_cell(lines, row->totals.bytes, true);
	append_cell(lines, row->totals.allocations, false);
	if (!blocks->lacks_temporaries)
		append_cell(lines, row->totals.temporary, false);
	g_string_append(g_string_append_c(lines, '\n'), row->text);
}

static void append_rest(GString *lines, guint count, guint shown)
{
	if (count <= shown)
		return;
	append_count(g_string_append(lines, "and "), count - shown, "more stack");
	g_string_append(lines, "; --top all shows them\n");
}

static void append_stacks(GString *lines, const struct view_options *options,
			  const struct live_blocks *blocks)
{
	g_autoptr(GPtrArray) rows = heap_rows_gather(blocks, options);
	guint shown = MIN(rows->len, options->top ?: SHOWN_STACKS);
	g_autofree char *heading =
		g_strconcat(blocks->scans ? "  unreachable" : "",
			    "  never freed  at the peak    allocated  allocations",
			    blocks->lacks_temporaries ? "" : "    temporary", NULL);

	format_styled(g_string_append_c(lines, '\n'), options->color, STYLE_HEADING, heading);
	g_string_append_c(lines, '\n');
	for (guint i = 0; i < shown; i++)
		append_row(lines, blocks, rows->pdata[i]);
	append_rest(lines, rows->len, shown);
}

static void append_mappings(GString *lines, const struct view_options *options,
			    const struct live_maps *maps)
{
	guint shown = MIN(maps->stacks->len, options->top ?: SHOWN_MAPPINGS);

	append_bytes(g_string_append(lines, "\nApart from the heap, mmap gave "),
		     maps->overall.bytes);
	format_styled(g_string_append_c(lines, '\n'), options->color, STYLE_HEADING,
		      " still mapped       mapped     mappings");
	g_string_append_c(lines, '\n');
	for (guint i = 0; i < shown; i++) {
		const struct mapped_totals *totals = maps->stacks->pdata[i];
		g_autofree char *stack = heap_rows_describe(totals->site, options->color);

		append_cell(lines, totals->kept_bytes, true);
		append_cell(lines, totals->bytes, true);
		append_cell(lines, totals->mappings, false);
		g_string_append(g_string_append_c(lines, '\n'), stack);
	}
	append_rest(lines, maps->stacks->len, shown);
}

void heap_report_print(struct output *output, const struct view_options *options,
		       const struct live_blocks *blocks)
{
	GString *lines = output_buffer(output);

	append_totals(lines, blocks);
	if (blocks->overall.peak_bytes)
		append_chart(g_string_append_c(lines, '\n'), blocks);
	if (blocks->stacks->len)
		append_stacks(lines, options, blocks);
	if (blocks->maps->stacks->len)
		append_mappings(lines, options, blocks->maps);
}
