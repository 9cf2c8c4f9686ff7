/* The flame format: an SVG that is a whole picture without its script, and interactive with it. */
#include <inttypes.h>

#include "tracer/base/text.h"
#include "tracer/view/flame_layout.h"
#include "tracer/view/format.h"
#include "tracer/view/profile.h"

extern const char flame_style[], flame_script[];

enum {
	HEADER_HEIGHT = 64,
	ROW_HEIGHT = 20,
	MODULE_HUES = 8, /* these two count classes in flame.css */
	NAME_SHADES = 3,
};

struct flame {
	GString *svg;
	const struct contexts *contexts;
	GHashTable *modules; /* the order of their appearance, from 1, by interned name */
};

static void append_text(GString *svg, const char *bytes)
{
	g_autofree char *printable = text_printable(bytes);
	g_autofree char *markup = g_markup_escape_text(printable, -1);

	g_string_append(svg, markup);
}

static void append_weight(const struct flame *flame, uint64_t weight)
{
	if (flame->contexts->unit == UNIT_BYTES) {
		g_autofree char *size = g_format_size_full(weight, G_FORMAT_SIZE_IEC_UNITS);

		g_string_append(flame->svg, size);
	} else {
		format_duration(flame->svg, weight, 0);
	}
}

static double percent(const struct flame *flame, uint64_t weight)
{
	return 100.0 * (double)weight / (double)MAX(flame->contexts->root->total, 1);
}

static void append_count(const struct flame *flame, uint64_t count)
{
	g_string_append_printf(flame->svg, "%" PRIu64 " %s%s", count,
			       flame->contexts->unit == UNIT_BYTES ? "allocation" : "call",
			       text_plural(count));
}

static void append_details(const struct flame *flame, const struct context *context)
{
	append_text(flame->svg, context->name ?: "all");
	if (context->module) {
		g_string_append(flame->svg, " [");
		append_text(flame->svg, context->module);
		g_string_append(flame->svg, "]");
	}
	g_string_append(flame->svg, "\n");
	append_weight(flame, context->total);
	g_string_append_printf(flame->svg, " (%.2f%%), self ", percent(flame, context->total));
	append_weight(flame, context->self);
	if (context->calls) {
		g_string_append(flame->svg, ", ");
		append_count(flame, context->calls);
	}
}

static void append_colour(const struct flame *flame, const struct context *context)
{
	guint place = GPOINTER_TO_UINT(g_hash_table_lookup(flame->modules, context->module));

	if (!place) {
		place = g_hash_table_size(flame->modules) + 1;
		g_hash_table_insert(flame->modules, (void *)context->module,
				    GUINT_TO_POINTER(place));
	}
	g_string_append_printf(flame->svg, " hue%u shade%u", (place - 1) % MODULE_HUES,
			       g_str_hash(context->name) % NAME_SHADES);
}

/* A nested svg clips its label at any window width, with no script. */
static void append_frame(const struct flame *flame, const struct flame_frame *frame)
{
	const struct context *context = frame->context;
	GString *svg = flame->svg;

	g_string_append(svg, "<svg class=\"frame");
	if (context->parent)
		append_colour(flame, context);
	g_string_append_printf(svg, "\" x=\"%.4f%%\" y=\"%u\" width=\"%.4f%%\" height=\"%d\"",
			       percent(flame, frame->start), context->depth * ROW_HEIGHT,
			       percent(flame, context->total), ROW_HEIGHT);
	g_string_append_printf(svg,
			       " data-start=\"%" PRIu64 "\" data-total=\"%" PRIu64 "\"><title>",
			       frame->start, context->total);
	append_details(flame, context);
	g_string_append(svg, "</title><rect width=\"100%\" height=\"100%\"/>"
			     "<text x=\"5\" y=\"14\">");
	append_text(svg, context->name ?: "all");
	g_string_append(svg, "</text></svg>\n");
}

static void append_header(const struct flame *flame)
{
	const struct contexts *contexts = flame->contexts;
	uint64_t count = 0;

	for (guint i = 0; i < contexts->all->len; i++)
		count += ((const struct context *)contexts->all->pdata[i])->calls;
	g_string_append_printf(flame->svg,
			       "<g id=\"header\"><rect width=\"100%%\" height=\"%d\"/>\n"
			       "<text id=\"heading\" x=\"1%%\" y=\"27\">",
			       HEADER_HEIGHT);
	append_weight(flame, contexts->root->total);
	g_string_append(flame->svg, " in ");
	append_count(flame, count);
	g_string_append(flame->svg, "</text>\n<text id=\"details\" x=\"1%\" y=\"53\"/></g>\n");
}

void flame_print(struct output *output, const struct contexts *contexts,
		 const struct stats *stats G_GNUC_UNUSED)
{
	g_autoptr(GArray) frames = flame_layout(contexts);
	g_autoptr(GHashTable) modules = g_hash_table_new(NULL, NULL);
	struct flame flame = { output_buffer(output), contexts, modules };
	uint32_t depth = 0;

	for (guint i = 0; i < frames->len; i++)
		depth = MAX(depth, g_array_index(frames, struct flame_frame, i).context->depth);
	g_string_append_printf(
		flame.svg,
		"<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
		"<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"100%%\" height=\"%u\">\n"
		"<title>ctrace flame graph</title>\n<style><![CDATA[\n%s]]></style>\n"
		"<svg id=\"frames\" x=\"1%%\" y=\"%d\" width=\"98%%\">\n",
		HEADER_HEIGHT + (depth + 2) * ROW_HEIGHT, flame_style, HEADER_HEIGHT);
	for (guint i = 0; i < frames->len; i++) {
		append_frame(&flame, &g_array_index(frames, struct flame_frame, i));
		output_commit(output);
	}
	g_string_append(flame.svg, "</svg>\n");
	append_header(&flame);
	g_string_append_printf(flame.svg, "<script><![CDATA[\n%s]]></script>\n</svg>\n",
			       flame_script);
}
