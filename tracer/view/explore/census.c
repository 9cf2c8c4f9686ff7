#include "tracer/view/explore/census.h"

enum {
	MOST_PATHS = 200000,
	MOST_LEVELS = 128,
};

static struct census_row *row_of(struct census *census, const struct function *function)
{
	if (function->index >= census->rows->len)
		g_ptr_array_set_size(census->rows, (int)function->index + 1);
	struct census_row **row = (struct census_row **)&census->rows->pdata[function->index];

	if (!*row) {
		*row = g_new0(struct census_row, 1);
		(*row)->function = function;
	}
	return *row;
}

static void clear_row(struct census_row *row)
{
	histogram_clear(&row->durations);
	for (int i = 0; i < CENSUS_BINS; i++)
		g_free(row->bins[i].text);
	*row = (struct census_row){ row->function, .stray = row->stray };
}

static void free_row(void *row)
{
	if (row)
		clear_row(row);
	g_free(row);
}

static guint hash_pair(const void *first, const void *second)
{
	return ((uintptr_t)first * 31 + (uintptr_t)second) * UINT64_C(0x9e3779b97f4a7c15) >> 32;
}

static guint hash_path(const void *data)
{
	const struct census_path *path = data;

	return hash_pair(path->parent, path->row);
}

static gboolean are_same_path(const void *left, const void *right)
{
	const struct census_path *a = left, *b = right;

	return a->parent == b->parent && a->row == b->row;
}

static struct census_path *add_path(struct census *census, struct census_path path)
{
	path.number = census->paths->len;
	g_ptr_array_add(census->paths, g_memdup2(&path, sizeof(path)));
	return census->paths->pdata[path.number];
}

static struct census_path *find_path(struct census *census, struct census_path *parent,
				     const struct function *function)
{
	struct census_path wanted = { parent, row_of(census, function),
				      .depth = parent ? parent->depth + 1 : 0 };
	struct census_path *path = g_hash_table_lookup(census->known_paths, &wanted);

	if (path)
		return path;
	if (parent &&
	    (parent->is_stray || wanted.depth > MOST_LEVELS || census->paths->len > MOST_PATHS)) {
		struct census_row *caller = parent->row;

		caller->stray =
			caller->stray
				?: add_path(census, (struct census_path){ .row = caller,
									  .is_stray = true });
		wanted.parent = caller->stray;
		wanted.is_stray = true;
		path = g_hash_table_lookup(census->known_paths, &wanted);
	}
	if (!path)
		g_hash_table_add(census->known_paths, path = add_path(census, wanted));
	return path;
}

static void census_enter(struct sink *sink, struct task *task G_GNUC_UNUSED, struct call *call,
			 const struct call *parent)
{
	struct census *census = (struct census *)sink;
	struct census_path *outer = parent ? (struct census_path *)parent->view : NULL;
	struct census_path **recent =
		&census->recent[hash_pair(outer, call->function) % G_N_ELEMENTS(census->recent)];

	if (!*recent || (*recent)->parent != outer || (*recent)->row->function != call->function)
		*recent = find_path(census, outer, call->function);
	call->view = (uintptr_t)*recent;
}

static unsigned bin_of(uint64_t ns)
{
	unsigned power = 63 - __builtin_clzll(ns | 2);

	return 2 * power + (ns >> (power - 1) & 1);
}

static void census_leave(struct sink *sink, struct task *task G_GNUC_UNUSED,
			 const struct call *call, uint64_t end_ns, enum how how G_GNUC_UNUSED)
{
	struct census *census = (struct census *)sink;
	struct census_path *path = (struct census_path *)call->view;
	struct census_row *row = path->row;
	uint64_t duration_ns = call_duration(call, end_ns),
		 once_ns = call->recursive ? 0 : duration_ns;

	census->renewed = NULL;
	path->total_ns += duration_ns - (call->has_waits ? waits_sum(call->waits) : 0);
	if (call->was_open && !census->times_open_calls)
		return;
	path->edge_ns += once_ns;
	row->total_ns += once_ns;
	row->self_ns += duration_ns - call->child_ns;
	if (call->has_waits)
		row->self_waits_ns += waits_sum(call_own_waits(call));
	if (call->was_open)
		return;
	struct census_bin *bin = &row->bins[bin_of(duration_ns)];

	path->calls++;
	histogram_add(&row->durations, duration_ns);
	if (bin->calls++ && duration_ns <= bin->duration_ns)
		return;
	g_free(bin->text);
	*bin = (struct census_bin){ bin->calls, call->start_ns, end_ns - call->start_ns,
				    duration_ns, NULL };
	census->renewed = bin;
}

struct census *census_new(void)
{
	struct census *census = g_new0(struct census, 1);

	census->sink = sink_idle;
	census->sink.enter = census_enter;
	census->sink.leave = census_leave;
	census->rows = g_ptr_array_new_with_free_func(free_row);
	census->paths = g_ptr_array_new_with_free_func(g_free);
	census->known_paths = g_hash_table_new(hash_path, are_same_path);
	return census;
}

void census_free(struct census *census)
{
	if (!census)
		return;
	g_hash_table_unref(census->known_paths);
	g_ptr_array_unref(census->paths);
	g_ptr_array_unref(census->rows);
	g_free(census);
}

void census_reset(struct census *census)
{
	for (guint i = 0; i < census->rows->len; i++)
		if (census->rows->pdata[i])
			clear_row(census->rows->pdata[i]);
	for (guint i = 0; i < census->paths->len; i++) {
		struct census_path *path = census->paths->pdata[i];

		path->calls = path->total_ns = path->edge_ns = 0;
	}
}

static int compare_edges(const void *left, const void *right)
{
	return memcmp(left, right, offsetof(struct census_edge, calls));
}

GArray *census_edges(const struct census *census)
{
	GArray *edges = g_array_new(false, false, sizeof(struct census_edge));
	guint count = 0;

	for (guint i = 0; i < census->paths->len; i++) {
		const struct census_path *path = census->paths->pdata[i];
		struct census_edge edge = { path->parent ? path->parent->row->function : NULL,
					    path->row->function, path->calls, path->edge_ns };

		if (edge.calls)
			g_array_append_val(edges, edge);
	}
	g_array_sort(edges, compare_edges);
	struct census_edge *all = (struct census_edge *)edges->data;

	for (guint i = 0; i < edges->len; i++) {
		if (count && !compare_edges(&all[count - 1], &all[i])) {
			all[count - 1].calls += all[i].calls;
			all[count - 1].total_ns += all[i].total_ns;
		} else {
			all[count++] = all[i];
		}
	}
	return g_array_set_size(edges, count);
}
