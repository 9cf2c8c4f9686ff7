#include "tracer/base/intervals.h"

static int by_end(const void *left, const void *right, void *context G_GNUC_UNUSED)
{
	const struct interval_of *a = left, *b = right;

	return (a->end > b->end) - (a->end < b->end);
}

GTree *intervals_new(void)
{
	return g_tree_new_full(by_end, NULL, g_free, NULL);
}

void intervals_add(GTree *intervals, struct interval_of interval)
{
	if (interval.start < interval.end)
		g_tree_insert(intervals, g_memdup2(&interval, sizeof(interval)), NULL);
}

const struct interval_of *intervals_next(GTree *intervals, uint64_t addr)
{
	GTreeNode *node = g_tree_upper_bound(intervals, &(struct interval_of){ .end = addr });

	return node ? g_tree_node_key(node) : NULL;
}

gboolean intervals_take(GTree *intervals, uint64_t start, uint64_t end, struct interval_of *piece)
{
	const struct interval_of *next = intervals_next(intervals, start);

	if (!next || next->start >= end || start >= end)
		return FALSE;
	struct interval_of whole = *next;

	g_tree_remove(intervals, &whole);
	*piece = (struct interval_of){ MAX(whole.start, start), MIN(whole.end, end), whole.value };
	intervals_add(intervals, (struct interval_of){ whole.start, piece->start, whole.value });
	intervals_add(intervals, (struct interval_of){ piece->end, whole.end, whole.value });
	return TRUE;
}

void intervals_remove(GTree *intervals, uint64_t start, uint64_t end)
{
	for (struct interval_of piece; intervals_take(intervals, start, end, &piece);)
		continue;
}
