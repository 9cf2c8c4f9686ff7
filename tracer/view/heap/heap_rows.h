/* The rows of the heap view: which stacks, in what order, and how each reads. */
#pragma once

#include "tracer/view/heap/live_blocks.h"
#include "tracer/view/view.h"

/* The stacks that read alike, added up. */
struct heap_row {
	struct stack_totals totals;
	char *text;
};

struct stack_frame heap_rows_frame(const struct heap_site *site);
/* Lines, from the user's innermost function outwards. The caller frees them. */
char *heap_rows_describe(const struct heap_site *site, bool color);
/* Holds struct heap_row, in the order to show. */
GPtrArray *heap_rows_gather(const struct live_blocks *blocks, const struct view_options *options);
/* `stacks` holds struct stack_totals, or what starts with one. */
void heap_rows_sort(GPtrArray *stacks, enum sort_key key);
