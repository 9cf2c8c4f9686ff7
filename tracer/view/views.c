/* The table of formats. */
#include "tracer/trace/file/writer.h"
#include "tracer/view/graph/edges.h"
#include "tracer/view/heap/heap.h"
#include "tracer/view/timeline/chrome.h"

static struct sink *graph_new(struct output *output, const struct view_options *options)
{
	return edges_new(output, options, false, graph_print);
}

static struct sink *weighted_new(struct output *output, const struct view_options *options,
				 profile_printer *print)
{
	return options->heap ? heap_new_profile(output, options, print)
			     : profile_new(output, options, print);
}

static struct sink *folded_new(struct output *output, const struct view_options *options)
{
	return weighted_new(output, options, folded_print);
}

static struct sink *flame_new(struct output *output, const struct view_options *options)
{
	return weighted_new(output, options, flame_print);
}

static struct sink *callgrind_new(struct output *output, const struct view_options *options)
{
	return edges_new(output, options, true, callgrind_print);
}

static struct sink *pprof_new(struct output *output, const struct view_options *options)
{
	return weighted_new(output, options, pprof_print);
}

static struct sink *heap_report_new(struct output *output, const struct view_options *options)
{
	return heap_new(output, options, false,
			options->json ? heap_json_print : heap_report_print);
}

static struct sink *massif_new(struct output *output, const struct view_options *options)
{
	return heap_new(output, options, true, massif_print);
}

static struct sink *trace_new(struct output *output,
			      const struct view_options *options G_GNUC_UNUSED)
{
	return writer_new(output, true);
}

/* What the views that people read have in common. */
#define READABLE .has_json = true, .has_color = true, .shows_lines = true

const struct view view_table[] = {
	{ "tree", tree_new, READABLE, .is_tree = true, .is_streamed = true, .has_times = true,
	  .shows_details = true, .shows_waits = true },
	{ "summary", summary_new, READABLE, .can_show_samples = true, .has_top = true,
	  .can_sort = true, .can_split_threads = true, .has_times = true, .shows_waits = true },
	{ "graph", graph_new, READABLE, .can_show_samples = true, .can_sort = true,
	  .can_split_threads = true, .has_times = true },
	{ "paths", paths_new, .is_timeless = true, .shows_work = true },
	{ "lcov", lcov_new, .is_timeless = true, .needs_functions = true, .can_show_samples = true,
	  .shows_lines = true },
	{ "chrome", chrome_new, .is_streamed = true, .needs_lanes = true, .shows_waits = true,
	  .has_times = true },
	{ "folded", folded_new, .shows_waits = true, .can_show_samples = true,
	  .can_show_heap = true, .has_times = true },
	{ "flame", flame_new, .is_picture = true, .shows_waits = true, .can_show_samples = true,
	  .can_show_heap = true, .has_times = true },
	{ "callgrind", callgrind_new, .can_show_samples = true, .can_sort = true, .has_times = true,
	  .shows_lines = true },
	{ "pprof", pprof_new, .shows_waits = true, .can_show_samples = true, .is_binary = true,
	  .can_show_heap = true, .has_times = true },
	{ "heap", heap_report_new, READABLE, .needs_heap = true, .can_sort = true, .has_top = true,
	  .can_show_heap = true },
	{ "massif", massif_new, .needs_heap = true, .can_show_heap = true },
	{ "locks", locks_view_new, READABLE, .needs_locks = true, .has_top = true,
	  .has_times = true },
	{ "html", html_new, .needs_lanes = true, .has_both_names = true, .has_times = true,
	  .shows_details = true, .shows_lines = true, .shows_waits = true },
	{ "trace", trace_new, .is_binary = true, .is_streamed = true, .can_show_samples = true,
	  .shows_details = true, .shows_lines = true, .shows_waits = true },
	{ 0 },
};
