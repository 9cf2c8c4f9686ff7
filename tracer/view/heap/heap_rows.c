#include "tracer/view/heap/heap_rows.h"

#include <string.h>

#include "tracer/view/text/format.h"

enum {
	SHOWN_FRAMES = 6
};

struct stack_frame heap_rows_frame(const struct heap_site *site)
{
	return (struct stack_frame){ site->function->name, site->function->module, site->file,
				     .line = site->line };
}

static void append_frame(GString *lines, const struct heap_site *site, bool color)
{
	struct stack_frame frame = heap_rows_frame(site);

	if (!site->function->in_library || site->function->is_unnamed)
		frame.module = NULL;
	format_frame(lines, &frame, color);
}

/* A stack with none of the user's functions is shown as it is. */
char *heap_rows_describe(const struct heap_site *site, bool color)
{
	GString *lines = g_string_new(site ? NULL : "    (unknown stack)\n");
	const struct heap_site *own = site, *through = NULL;
	unsigned count = 0;

	for (; own && own->function->owner != AUTHOR_USER; own = own->caller)
		through = own;
	for (const struct heap_site *at = own ?: site; at && count <= SHOWN_FRAMES;
	     at = at->caller) {
		if (own && at->function->owner != AUTHOR_USER)
			continue;
		format_styled(lines, color, STYLE_DIM, count++ ? "    <- " : "    ");
		if (count > SHOWN_FRAMES)
			g_string_append(lines, "...");
		else
			append_frame(lines, at, color);
		if (at == own && through) {
			format_styled(lines, color, STYLE_DIM, ", through ");
			format_printable(lines, through->function->name);
		}
		g_string_append_c(lines, '\n');
	}
	return g_string_free(lines, false);
}

static uint64_t figure_of(const struct stack_totals *totals, enum sort_key key)
{
	switch (key) {
	case SORT_CALLS:
		return totals->allocations;
	case SORT_PEAK:
		return totals->peak_bytes;
	case SORT_LEAKED:
		return totals->leaked_bytes;
	case SORT_UNREACHABLE:
		return totals->unreachable_bytes;
	case SORT_TEMPORARY:
		return totals->temporary;
	default:
		return totals->bytes;
	}
}

static int largest_first(const void *left, const void *right, void *key)
{
	uint64_t a = figure_of(*(void *const *)left, GPOINTER_TO_INT(key));
	uint64_t b = figure_of(*(void *const *)right, GPOINTER_TO_INT(key));

	return (a < b) - (a > b);
}

/* From the innermost function outwards. */
static int by_name(const void *left, const void *right)
{
	const struct heap_site *a = (*(struct stack_totals *const *)left)->site;
	const struct heap_site *b = (*(struct stack_totals *const *)right)->site;

	for (; a && b; a = a->caller, b = b->caller) {
		int order = strcmp(a->function->name, b->function->name);

		if (order)
			return order;
	}
	return !!a - !!b;
}

/* A stack's self and total are both its bytes, and its calls are its allocations. */
void heap_rows_sort(GPtrArray *stacks, enum sort_key key)
{
	g_ptr_array_sort_with_data(stacks, largest_first, GINT_TO_POINTER(SORT_TOTAL));
	if (key == SORT_NAME)
		g_ptr_array_sort(stacks, by_name);
	else
		g_ptr_array_sort_with_data(stacks, largest_first, GINT_TO_POINTER(key));
}

/* The largest share that it has of any figure. A leak counts for more than all the rest. */
static double notability(const struct stack_totals *totals, const struct stack_totals *overall)
{
	static const enum sort_key keys[] = { SORT_TOTAL, SORT_CALLS, SORT_PEAK, SORT_LEAKED,
					      SORT_UNREACHABLE };
	double most = 0;

	for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
		double share = (double)figure_of(totals, keys[i]) /
			       (double)MAX(figure_of(overall, keys[i]), 1);

		most = MAX(most, keys[i] == SORT_UNREACHABLE ? 20 * share : share);
	}
	return most;
}

static int most_notable_first(const void *left, const void *right, void *overall)
{
	double a = notability(*(void *const *)left, overall),
	       b = notability(*(void *const *)right, overall);

	return (a < b) - (a > b);
}

static int by_text(const void *left, const void *right)
{
	return strcmp((*(struct heap_row *const *)left)->text,
		      (*(struct heap_row *const *)right)->text);
}

static void add_totals(struct stack_totals *sum, const struct stack_totals *more)
{
	sum->allocations += more->allocations;
	sum->bytes += more->bytes;
	sum->peak_bytes += more->peak_bytes;
	sum->leaked_bytes += more->leaked_bytes;
	sum->unreachable_bytes += more->unreachable_bytes;
	sum->temporary += more->temporary;
}

static void free_row(void *row)
{
	g_free(((struct heap_row *)row)->text);
	g_free(row);
}

GPtrArray *heap_rows_gather(const struct live_blocks *blocks, const struct view_options *options)
{
	g_autoptr(GHashTable) by_lines = g_hash_table_new(g_str_hash, g_str_equal);
	GPtrArray *rows = g_ptr_array_new_with_free_func(free_row);

	for (guint i = 0; i < blocks->stacks->len; i++) {
		const struct stack_totals *totals = blocks->stacks->pdata[i];
		g_autofree char *text = heap_rows_describe(totals->site, options->color);
		struct heap_row *row = g_hash_table_lookup(by_lines, text);

		if (!row) {
			row = g_new0(struct heap_row, 1);
			row->text = g_steal_pointer(&text);
			g_hash_table_insert(by_lines, row->text, row);
			g_ptr_array_add(rows, row);
		}
		add_totals(&row->totals, totals);
	}
	heap_rows_sort(rows, options->sort);
	if (options->sort == SORT_NAME)
		g_ptr_array_sort(rows, by_text);
	if (!options->has_sort)
		g_ptr_array_sort_with_data(rows, most_notable_first, (void *)&blocks->overall);
	return rows;
}
