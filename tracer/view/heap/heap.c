#include "tracer/view/heap/heap.h"

#include <inttypes.h>

#include "tracer/view/end_report.h"

struct heap {
	struct end_report report;
	struct live_blocks *blocks;
	heap_printer *print; /* one of these two is NULL */
	profile_printer *print_profile;
};

static void heap_add(struct sink *sink, const struct heap_event *event)
{
	live_blocks_add(((struct heap *)sink)->blocks, event);
}

static void check_limit(const struct view_options *options, const char *what, uint64_t bytes,
			uint64_t limit)
{
	g_autofree char *sentence = g_strdup_printf(
		"%" PRIu64 " bytes %s, which is over the limit of %" PRIu64, bytes, what, limit);

	if (bytes <= limit)
		return;
	options->heap_limits->result = LIMIT_OVER;
	options->warn(sentence);
}

/* Why the figures may be too low, or NULL. */
static const char *find_gap(const struct heap *heap, const struct stats *stats)
{
	if (stats->partial)
		return "part of the run went untraced";
	if (stats->heap_gaps)
		return "not every allocator was traced";
	if (stats->lost)
		return "calls were lost";
	return heap->blocks->sample_count ? NULL : "the trace holds no heap";
}

static void check_limits(const struct heap *heap, const struct stats *stats)
{
	const struct view_options *options = &heap->report.options;
	const struct stack_totals *total = &heap->blocks->overall;
	struct heap_limits *limits = options->heap_limits;
	const char *gap = find_gap(heap, stats);

	if (!limits || !heap_limits_are_set(limits))
		return;
	check_limit(options, "were never freed", total->leaked_bytes, limits->leaked_bytes);
	check_limit(options, "were live at the peak", total->peak_bytes, limits->peak_bytes);
	check_limit(options, "were unreachable", total->unreachable_bytes,
		    limits->unreachable_bytes);
	if (!gap && !heap->blocks->scans && limits->unreachable_bytes != UINT64_MAX)
		gap = "the trace holds no scan for unreachable blocks";
	if (!gap || limits->result == LIMIT_OVER)
		return;
	g_autoptr(GString) sentence =
		g_string_new("cannot tell whether the heap kept to its limit, since ");

	/* The omissions give the cause, and the report that holds them may have gone to a file. */
	g_string_append(sentence, gap);
	for (guint i = 0; stats->omissions && i < stats->omissions->len; i++)
		g_string_append_printf(sentence, "%s%s", i ? "; " : ": ",
				       (const char *)stats->omissions->pdata[i]);
	limits->result = LIMIT_UNKNOWN;
	options->warn(sentence->str);
}

static void heap_finish(struct sink *sink, const struct stats *stats)
{
	struct heap *heap = (struct heap *)sink;
	const struct view_options *options = &heap->report.options;

	live_blocks_close(heap->blocks);
	if (!heap->blocks->sample_count) {
		options->warn("the trace holds no heap, which only record --heap keeps");
		if (options->heap_limits)
			options->heap_limits->has_no_heap = true;
	} else if (heap->print) {
		heap->print(heap->report.output, options, heap->blocks);
	} else {
		struct call_paths *paths = live_blocks_paths(heap->blocks, FIGURE_BYTES, false);

		heap->print_profile(heap->report.output, paths, stats);
		call_paths_free(paths);
	}
	end_report_finish(&heap->report, stats);
	output_flush(heap->report.output);
	check_limits(heap, stats);
}

static void heap_free(struct sink *sink)
{
	live_blocks_free(((struct heap *)sink)->blocks);
	end_report_clear((struct end_report *)sink);
	g_free(sink);
}

struct sink *heap_new(struct output *output, const struct view_options *options, bool is_export,
		      heap_printer *print)
{
	struct heap *heap = g_new0(struct heap, 1);
	struct sink *sink = &heap->report.sink;

	end_report_init(&heap->report, output, options, is_export);
	sink->heap = heap_add;
	sink->ignores_recursion = true;
	sink->finish = heap_finish;
	sink->free = heap_free;
	heap->blocks = live_blocks_new();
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
