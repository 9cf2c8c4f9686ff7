/* The table of formats. */
#include "tracer/view/chrome.h"
#include "tracer/view/edges.h"
#include "tracer/view/profile.h"

static struct sink *graph_new(struct output *output, const struct view_options *options)
{
	return edges_new(output, options, false, graph_print);
}

static struct sink *paths_new(struct output *output, const struct view_options *options)
{
	return profile_new(output, options, CONTEXTS_STABLE, paths_print);
}

static struct sink *folded_new(struct output *output, const struct view_options *options)
{
	return profile_new(output, options, CONTEXTS_EXACT, folded_print);
}

static struct sink *flame_new(struct output *output, const struct view_options *options)
{
	return profile_new(output, options, CONTEXTS_EXACT, flame_print);
}

static struct sink *callgrind_new(struct output *output, const struct view_options *options)
{
	return edges_new(output, options, true, callgrind_print);
}

static struct sink *pprof_new(struct output *output, const struct view_options *options)
{
	return profile_new(output, options, CONTEXTS_EXACT, pprof_print);
}

const struct view view_table[] = {
	{ "tree", tree_new, .has_json = true, .is_streamed = true },
	{ "summary", summary_new, .has_json = true },
	{ "graph", graph_new, .has_json = true },
	{ "paths", paths_new, .is_timeless = true },
	{ "chrome", chrome_new, .is_streamed = true },
	{ "folded", folded_new, .has_json = false },
	{ "flame", flame_new, .has_json = false },
	{ "callgrind", callgrind_new, .has_json = false },
	{ "pprof", pprof_new, .is_binary = true },
	{ 0 },
};
