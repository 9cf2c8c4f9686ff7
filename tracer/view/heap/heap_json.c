/* The heap view as JSON Lines. */
#include "tracer/view/heap/heap.h"
#include "tracer/view/heap/heap_rows.h"
#include "tracer/view/text/jsonl.h"

static json_t *to_json(const char *type, const struct stack_totals *totals,
		       const struct live_blocks *blocks)
{
	json_t *object = json_pack("{ss}", "type", type);

	jsonl_set_number(object, "allocations", totals->allocations);
	jsonl_set_number(object, "bytes", totals->bytes);
	jsonl_set_number(object, "peak_bytes", totals->peak_bytes);
	jsonl_set_number(object, "leaked_bytes", totals->leaked_bytes);
	jsonl_set_number(object, "leaked_blocks", totals->leaked_blocks);
	if (blocks->scans) {
		jsonl_set_number(object, "unreachable_bytes", totals->unreachable_bytes);
		jsonl_set_number(object, "unreachable_blocks", totals->unreachable_blocks);
	}
	if (!blocks->lacks_temporaries)
		jsonl_set_number(object, "temporary", totals->temporary);
	return object;
}

static void print_with_stack(struct output *output, json_t *object, const struct heap_site *site)
{
	json_t *stack = json_array();

	for (; site; site = site->caller) {
		struct stack_frame frame = heap_rows_frame(site);

		json_array_append_new(stack, jsonl_frame(&frame));
	}
	json_object_set_new(object, "stack", stack);
	jsonl_append_line(output_buffer(output), object);
	output_commit(output);
}

void heap_json_print(struct output *output, const struct view_options *options,
		     const struct live_blocks *blocks)
{
	json_t *total = to_json("heap", &blocks->overall, blocks);
	guint most = options->top ?: G_MAXUINT;

	jsonl_set_number(total, "frees", blocks->frees);
	if (blocks->scans)
		jsonl_set_number(total, "scan_ns", blocks->longest_scan_ns);
	jsonl_append_line(output_buffer(output), total);
	heap_rows_sort(blocks->stacks, options->has_sort ? options->sort : SORT_PEAK);
	for (guint i = 0; i < MIN(blocks->stacks->len, most); i++) {
		const struct stack_totals *totals = blocks->stacks->pdata[i];

		print_with_stack(output, to_json("site", totals, blocks), totals->site);
	}
	for (guint i = 0; i < MIN(blocks->maps->stacks->len, most); i++) {
		const struct mapped_totals *totals = blocks->maps->stacks->pdata[i];
		json_t *object = json_pack("{ss}", "type", "mapping");

		jsonl_set_number(object, "mappings", totals->mappings);
		jsonl_set_number(object, "bytes", totals->bytes);
		jsonl_set_number(object, "leaked_bytes", totals->kept_bytes);
		print_with_stack(output, object, totals->site);
	}
}
