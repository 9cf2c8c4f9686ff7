#include "tracer/view/explore/heap_curve.h"

enum {
	MOST_POINTS = 2048
};

struct point {
	uint64_t ts_ns;
	uint64_t bytes;
};

struct heap_curve {
	GHashTable *spaces; /* each a table from an address to a size */
	GArray *points;
	uint64_t step_ns;
	uint64_t bytes;
};

struct heap_curve *heap_curve_new(void)
{
	struct heap_curve curve = { g_hash_table_new_full(NULL, NULL, NULL,
							  (GDestroyNotify)g_hash_table_unref),
				    g_array_new(false, false, sizeof(struct point)), .step_ns = 1 };

	return g_memdup2(&curve, sizeof(curve));
}

void heap_curve_free(struct heap_curve *curve)
{
	g_hash_table_unref(curve->spaces);
	g_array_unref(curve->points);
	g_free(curve);
}

static void add_point(struct heap_curve *curve, guint *count, struct point point)
{
	struct point *last =
		*count ? &g_array_index(curve->points, struct point, *count - 1) : NULL;

	if (last && point.ts_ns - last->ts_ns < curve->step_ns) {
		last->bytes = MAX(last->bytes, point.bytes);
		return;
	}
	g_array_set_size(curve->points, MAX(curve->points->len, *count + 1));
	g_array_index(curve->points, struct point, (*count)++) = point;
}

static void forget(void *addr G_GNUC_UNUSED, void *size, void *curve)
{
	((struct heap_curve *)curve)->bytes -= GPOINTER_TO_SIZE(size);
}

void heap_curve_add(struct heap_curve *curve, const struct heap_event *event)
{
	void *space = GUINT_TO_POINTER(event->space), *addr = GSIZE_TO_POINTER(event->addr);
	GHashTable *blocks = g_hash_table_lookup(curve->spaces, space);
	guint count = curve->points->len;

	if (event->kind > HEAP_END)
		return;
	if (!blocks)
		g_hash_table_insert(curve->spaces, space, blocks = g_hash_table_new(NULL, NULL));
	if (event->kind == HEAP_END) {
		g_hash_table_foreach(blocks, forget, curve);
		g_hash_table_remove(curve->spaces, space);
	} else {
		forget(addr, g_hash_table_lookup(blocks, addr), curve);
		g_hash_table_remove(blocks, addr);
	}
	if (event->kind == HEAP_ALLOCATE) {
		g_hash_table_insert(blocks, addr, GSIZE_TO_POINTER(event->size));
		curve->bytes += event->size;
	}
	add_point(curve, &count, (struct point){ event->ts_ns, curve->bytes });
	while (curve->points->len > MOST_POINTS && curve->step_ns < UINT64_MAX / 2) {
		curve->step_ns *= 2;
		count = 0;
		for (guint i = 0; i < curve->points->len; i++)
			add_point(curve, &count, g_array_index(curve->points, struct point, i));
		g_array_set_size(curve->points, count);
	}
}

json_t *heap_curve_json(const struct heap_curve *curve, uint64_t origin_ns)
{
	json_t *points = json_array();

	for (guint i = 0; i < curve->points->len; i++) {
		const struct point *point = &g_array_index(curve->points, struct point, i);

		json_array_append_new(points,
				      json_pack("[II]", (json_int_t)(point->ts_ns - origin_ns),
						(json_int_t)point->bytes));
	}
	return points;
}
