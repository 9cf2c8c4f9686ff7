#include "tracer/view/explore/page.h"

#include "tracer/view/footer.h"
#include "tracer/view/text/jsonl.h"

enum {
	LONGEST_NAME = 300,
	MOST_BINNED = 1500, /* functions; the others have only their slowest call */
	MOST_EDGES = 20000,
	THINNEST_FLAME = 2000, /* parts of the whole */
};

extern const char page_markup[], page_style[], page_script[];

void page_append(GString *text, const char *data)
{
	g_string_append_printf(
		text, "%s<style>\n%s</style>\n<script id=\"data\" type=\"application/json\">",
		page_markup, page_style);
	/* So that no name can end the element. */
	for (const char *at = data ?: "null"; *at; at++) {
		if (*at == '<')
			g_string_append(text, "\\u003c");
		else
			g_string_append_c(text, *at);
	}
	g_string_append_printf(text, "</script>\n<script>\n\"use strict\";\n%s</script>\n</html>\n",
			       page_script);
}

static json_t *cut_string(const char *bytes)
{
	g_autofree char *cut = bytes && strlen(bytes) > LONGEST_NAME
				       ? g_strdup_printf("%.*s...", LONGEST_NAME, bytes)
				       : NULL;

	return jsonl_string(cut ?: bytes);
}

void page_add_function(json_t *functions, const struct function *function)
{
	g_autofree char *key = g_strdup_printf("%u", function->index);
	const char *name = function->short_name ?: function->name;

	json_object_set_new(
		functions, key,
		json_pack("[ooooi]", cut_string(name), cut_string(function->module),
			  cut_string(g_str_equal(name, function->name) ? NULL : function->name),
			  jsonl_string(function->file), (int)MIN(function->line, INT_MAX)));
}

json_t *page_meta(json_t *functions, const struct stats *stats, uint64_t length_ns,
		  uint64_t start_of_day_ns)
{
	return json_pack("{so so sI sI}", "functions", functions, "stats", footer_json(stats, NULL),
			 "length", (json_int_t)length_ns, "startMs",
			 (json_int_t)(start_of_day_ns / 1000000));
}

static json_int_t scaled(uint64_t number, double scale)
{
	return scale == 1 ? (json_int_t)MIN(number, INT64_MAX)
			  : (json_int_t)MIN((double)number * scale, 1e18);
}

static json_t *row_json(const struct census_row *row, uint64_t origin_ns, double scale,
			bool has_bins)
{
	json_t *bins = json_array();

	for (int i = CENSUS_BINS; i-- > 0 && (has_bins || !json_array_size(bins));) {
		const struct census_bin *bin = &row->bins[i];

		if (bin->calls)
			json_array_insert_new(bins, 0,
					      json_pack("[iIIIIo]", i, scaled(bin->calls, scale),
							(json_int_t)(bin->start_ns - origin_ns),
							scaled(bin->elapsed_ns, 1),
							scaled(bin->duration_ns, 1),
							jsonl_string(bin->text)));
	}
	return json_pack("{si sI sI sI sI sI sI sI so}", "id", (int)row->function->index, "calls",
			 scaled(row->durations.count, scale), "total", scaled(row->total_ns, scale),
			 "self", scaled(row->self_ns, scale), "cpu",
			 scaled(row->self_ns - MIN(row->self_waits_ns, row->self_ns), scale), "p50",
			 scaled(histogram_percentile(&row->durations, 50), 1), "p99",
			 scaled(histogram_percentile(&row->durations, 99), 1), "max",
			 scaled(row->durations.max, 1), "bins", bins);
}

static int longest_row_first(const void *left, const void *right)
{
	const struct census_row *a = *(void *const *)left, *b = *(void *const *)right;

	return (a->total_ns < b->total_ns) - (a->total_ns > b->total_ns);
}

static int longest_edge_first(const void *left, const void *right)
{
	const struct census_edge *a = left, *b = right;
	uint32_t a_caller = a->caller ? a->caller->index + 1 : 0;
	uint32_t b_caller = b->caller ? b->caller->index + 1 : 0;

	if (a->total_ns != b->total_ns)
		return a->total_ns < b->total_ns ? 1 : -1;
	return (int)(a->callee->index - b->callee->index) ?: (int)(a_caller - b_caller);
}

/* A thread that only sat in calls that were already open is left out, unless all did. */
static json_t *paths_json(const struct census *census, double scale)
{
	struct census_path *const *all = (struct census_path *const *)census->paths->pdata;
	g_autofree bool *is_busy = g_new0(bool, census->paths->len + 1);
	json_t *paths = json_array();
	uint64_t whole_ns = 0;
	bool has_calls = false;

	for (guint i = census->paths->len; i-- > 0;) {
		is_busy[i] |= all[i]->calls > 0;
		has_calls |= is_busy[i];
		if (all[i]->parent)
			is_busy[all[i]->parent->number] |= is_busy[i];
	}
	for (guint i = 0; i < census->paths->len; i++) {
		const struct census_path *parent = all[i]->parent;

		is_busy[i] = !all[i]->is_stray &&
			     (parent ? is_busy[parent->number] : is_busy[i] || !has_calls);
		whole_ns += parent || !is_busy[i] ? 0 : all[i]->total_ns;
	}
	for (guint i = 0; i < census->paths->len; i++)
		if (is_busy[i] && all[i]->total_ns > whole_ns / THINNEST_FLAME)
			json_array_append_new(
				paths, json_pack("[iiiI]", (int)i,
						 all[i]->parent ? (int)all[i]->parent->number : -1,
						 (int)all[i]->row->function->index,
						 scaled(all[i]->total_ns, scale)));
	return paths;
}

json_t *page_figures(const struct census *census, uint64_t origin_ns, double scale)
{
	g_autoptr(GPtrArray) rows = g_ptr_array_new();
	g_autoptr(GArray) edges = census_edges(census);
	json_t *rows_json = json_array(), *edges_json = json_array();

	for (guint i = 0; i < census->rows->len; i++) {
		struct census_row *row = census->rows->pdata[i];

		if (row && (row->durations.count || row->total_ns))
			g_ptr_array_add(rows, row);
	}
	g_ptr_array_sort(rows, longest_row_first);
	for (guint i = 0; i < rows->len; i++)
		json_array_append_new(rows_json,
				      row_json(rows->pdata[i], origin_ns, scale, i < MOST_BINNED));
	g_array_sort(edges, longest_edge_first);
	for (guint i = 0; i < MIN(edges->len, MOST_EDGES); i++) {
		const struct census_edge *edge = &g_array_index(edges, struct census_edge, i);

		json_array_append_new(
			edges_json,
			json_pack("[iiII]", edge->caller ? (int)edge->caller->index : -1,
				  (int)edge->callee->index, scaled(edge->calls, scale),
				  scaled(edge->total_ns, scale)));
	}
	return json_pack("{so so so}", "rows", rows_json, "edges", edges_json, "paths",
			 paths_json(census, scale));
}
