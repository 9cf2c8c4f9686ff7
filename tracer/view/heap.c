#include "tracer/view/heap.h"

#include <inttypes.h>

#include "tracer/view/digest.h"

struct heap {
	struct digest digest;
	struct ledger *ledger;
	heap_printer *print; /* one of these two is NULL */
	profile_printer *print_profile;
};

static void heap_add(struct sink *sink, const struct heap_event *event)
{
	ledger_add(((struct heap *)sink)->ledger, event);
}

static void check_limit(const struct view_options *options, const char *what, uint64_t bytes,
			uint64_t limit)
{
	g_autofree char *sentence = g_strdup_printf(
		"%" PRIu64 " bytes %s, which is over the limit of %" PRIu64, bytes, what, limit);

	if (bytes <= limit)
		return;
	options->heap_limits->is_passed = true;
	options->warn(sentence);
}

static void heap_finish(struct sink *sink, const struct stats *stats)
{
	struct heap *heap = (struct heap *)sink;
	const struct view_options *options = &heap->digest.options;
	const struct account *total = &heap->ledger->total;

	ledger_close(heap->ledger);
	if (!heap->ledger->moment_count) {
		options->warn("the trace holds no heap, which only record --heap keeps");
		if (options->heap_limits)
			options->heap_limits->has_no_heap = true;
	} else if (heap->print) {
		heap->print(heap->digest.output, options, heap->ledger);
	} else {
		struct contexts *contexts = ledger_contexts(heap->ledger, FIGURE_BYTES, false);

		heap->print_profile(heap->digest.output, contexts, stats);
		contexts_free(contexts);
	}
	digest_finish(&heap->digest, stats);
	output_flush(heap->digest.output);
	if (!options->heap_limits)
		return;
	check_limit(options, "were never freed", total->leaked_bytes,
		    options->heap_limits->leaked_bytes);
	check_limit(options, "were live at the peak", total->peak_bytes,
		    options->heap_limits->peak_bytes);
}

static void heap_free(struct sink *sink)
{
	ledger_free(((struct heap *)sink)->ledger);
	digest_clear((struct digest *)sink);
	g_free(sink);
}

struct sink *heap_new(struct output *output, const struct view_options *options, bool is_export,
		      heap_printer *print)
{
	struct heap *heap = g_new0(struct heap, 1);
	struct sink *sink = &heap->digest.sink;

	digest_init(&heap->digest, output, options, is_export);
	sink->heap = heap_add;
	sink->ignores_recursion = true;
	sink->finish = heap_finish;
	sink->free = heap_free;
	heap->ledger = ledger_new();
	heap->print = print;
	return sink;
}

struct sink *heap_new_profile(struct output *output, const struct view_options *options,
			      profile_printer *print)
{
	struct sink *sink = heap_new(output, options, true, NULL);

	((struct heap *)sink)->print_profile = print;
	return sink;
}
