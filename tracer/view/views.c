/* The table of formats. */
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

const struct view view_table[] = {
	{ "tree", tree_new, .has_json = true, .is_streamed = true },
	{ "summary", summary_new, .has_json = true },
	{ "graph", graph_new, .has_json = true },
	{ "paths", paths_new, .is_timeless = true },
	{ 0 },
};
