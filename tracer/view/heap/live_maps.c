#include "tracer/view/heap/live_maps.h"

#include "tracer/base/intervals.h"

struct live_maps *live_maps_new(void)
{
	struct live_maps maps = {
		.stacks = g_ptr_array_new_with_free_func(g_free),
		.by_site = g_hash_table_new(NULL, NULL),
		.spaces = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_tree_unref),
	};

	return g_memdup2(&maps, sizeof(maps));
}

void live_maps_free(struct live_maps *maps)
{
	g_hash_table_unref(maps->spaces);
	g_hash_table_unref(maps->by_site);
	g_ptr_array_unref(maps->stacks);
	g_free(maps);
}

static void count(struct mapped_totals *totals, uint64_t size)
{
	totals->mappings++;
	totals->bytes += size;
	totals->kept_bytes += size;
}

static void add_mapping(struct live_maps *maps, GTree *intervals, const struct heap_event *event)
{
	struct mapped_totals *totals = g_hash_table_lookup(maps->by_site, event->site);

	if (!totals) {
		totals = g_memdup2(&(struct mapped_totals){ .site = event->site }, sizeof(*totals));
		g_hash_table_insert(maps->by_site, (void *)event->site, totals);
		g_ptr_array_add(maps->stacks, totals);
	}
	count(totals, event->size);
	count(&maps->overall, event->size);
	intervals_add(intervals,
		      (struct interval_of){ event->addr, event->addr + event->size, totals });
}

void live_maps_add(struct live_maps *maps, const struct heap_event *event)
{
	void *space = GUINT_TO_POINTER(event->space);
	GTree *intervals = g_hash_table_lookup(maps->spaces, space);

	if (event->kind == HEAP_END)
		g_hash_table_remove(maps->spaces, space);
	if (event->kind != HEAP_MAP && event->kind != HEAP_UNMAP)
		return;
	if (!intervals)
		g_hash_table_insert(maps->spaces, space, intervals = intervals_new());
	for (struct interval_of piece;
	     intervals_take(intervals, event->addr, event->addr + event->size, &piece);) {
		((struct mapped_totals *)piece.value)->kept_bytes -= piece.end - piece.start;
		maps->overall.kept_bytes -= piece.end - piece.start;
	}
	if (event->kind == HEAP_MAP)
		add_mapping(maps, intervals, event);
}

static int largest_first(const void *left, const void *right)
{
	const struct mapped_totals *a = *(void *const *)left, *b = *(void *const *)right;

	return (a->bytes < b->bytes) - (a->bytes > b->bytes);
}

void live_maps_sort(struct live_maps *maps)
{
	g_ptr_array_sort(maps->stacks, largest_first);
}
