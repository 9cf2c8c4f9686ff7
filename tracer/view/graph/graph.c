/* The graph view: each function, with its callers and callees. */
#include <inttypes.h>

#include "tracer/view/graph/edges.h"
#include "tracer/view/text/format.h"
#include "tracer/view/text/jsonl.h"

enum {
	DURATION_WIDTH = 7,
	CALLS_WIDTH = 11,
};

static void append_json(GString *line, const struct edge *edge)
{
	const struct function *caller = edge->caller ? edge->caller->function : NULL;
	json_t *object = json_pack("{ss so so so so}", "type", "edge", "caller",
				   jsonl_string(caller ? caller->name : NULL), "callee",
				   jsonl_string(edge->callee->function->name), "caller_module",
				   jsonl_string(caller ? caller->module : NULL), "callee_module",
				   jsonl_string(edge->callee->function->module));

	jsonl_set_place(object, edge->callee->function->file, edge->callee->function->line);
	jsonl_set_task(object, edge->callee->task);
	jsonl_set_number(object, "calls", edge->calls);
	if (edge->callee->function->is_partial)
		json_object_set_new(object, "partial", json_true());
	if (edge->callee->function->is_untraced)
		json_object_set_new(object, "untraced", json_true());
	jsonl_set_number(object, "total_ns", edge->total_ns);
	jsonl_append_line(line, object);
}

static void append_name(GString *line, const struct function *function, bool color)
{
	format_printable(line, function->name);
	if (function->in_library && !function->holds_module)
		format_module(line, function->module, color);
}

static void append_edge(GString *line, const struct edge *edge, bool is_caller, bool color)
{
	const struct vertex *other = is_caller ? edge->caller : edge->callee;

	if (edge->total_ns)
		format_duration(line, edge->total_ns, DURATION_WIDTH);
	else
		g_string_append_printf(line, "%*s", DURATION_WIDTH, "-");
	g_string_append_printf(line, " %*s %*" PRIu64 "    ", DURATION_WIDTH, "", CALLS_WIDTH,
			       edge->calls);
	format_styled(line, color, STYLE_DIM, is_caller ? "<- " : "-> ");
	if (other)
		append_name(line, other->function, color);
	else
		format_styled(line, color, STYLE_DIM, "(no traced caller)");
	g_string_append_c(line, '\n');
}

static void append_block(GString *lines, const struct vertex *vertex, bool color)
{
	g_autofree char *thread = vertex->task ? format_task(vertex->task) : NULL;

	format_style(lines, color, STYLE_HEADING);
	format_duration(lines, vertex->total_ns, DURATION_WIDTH);
	format_duration(lines, vertex->self_ns, DURATION_WIDTH + 1);
	g_string_append_printf(lines, " %*" PRIu64 "  ", CALLS_WIDTH, vertex->calls);
	append_name(lines, vertex->function, color);
	format_style(lines, color, STYLE_NONE);
	format_place(lines, vertex->function->file, vertex->function->line, color);
	if (thread)
		g_string_append_printf(lines, " in %s", thread);
	if (vertex->function->is_partial)
		g_string_append(lines, " (partial)");
	g_string_append(lines, vertex->calls			? "\n"
			       : vertex->function->is_uncounted ? " (not counted)\n"
			       : vertex->function->is_untraced	? " (not traced)\n"
								: " (open)\n");
	for (guint i = 0; i < vertex->callers->len; i++) {
		const struct edge *edge = vertex->callers->pdata[i];

		if (edge->caller || vertex->callers->len > 1)
			append_edge(lines, edge, true, color);
	}
	for (guint i = 0; i < vertex->callees->len; i++)
		append_edge(lines, vertex->callees->pdata[i], false, color);
	g_string_append_c(lines, '\n');
}

void graph_print(struct output *output, const struct view_options *options,
		 const GPtrArray *vertices)
{
	GString *lines = output_buffer(output);

	if (!options->json) {
		format_styled(lines, options->color, STYLE_HEADING,
			      "  total    self       calls  function, <- callers, -> callees");
		g_string_append_c(lines, '\n');
	}
	for (guint i = 0; i < vertices->len; i++) {
		const struct vertex *vertex = vertices->pdata[i];

		if (!options->json)
			append_block(lines, vertex, options->color);
		for (guint j = 0; options->json && j < vertex->callers->len; j++)
			append_json(lines, vertex->callers->pdata[j]);
		output_commit(output);
	}
}
