#include "tracer/view/flame_layout.h"

#include <string.h>

enum {
	/* Well under a pixel each, so that there is something to zoom in on. */
	MAX_COLUMNS = 20000,
	/* More make a browser slow. */
	MAX_FRAMES = 10000,
};

static guint count_heavier(const struct contexts *contexts, uint64_t weight)
{
	guint count = 0;

	for (guint i = 0; i < contexts->all->len; i++)
		count += ((const struct context *)contexts->all->pdata[i])->total > weight;
	return count;
}

static uint64_t heaviest_hidden(const struct contexts *contexts)
{
	uint64_t weight = contexts->root->total / MAX_COLUMNS;

	while (count_heavier(contexts, weight) > MAX_FRAMES)
		weight += MIN(weight / 4 + 1, UINT64_MAX - weight);
	return weight;
}

static int compare_names(const void *left, const void *right)
{
	const struct context *a = *(struct context *const *)left;
	const struct context *b = *(struct context *const *)right;

	return strcmp(a->name, b->name) ?: g_strcmp0(a->module, b->module);
}

/* The last goes first, so that the first is the next to be taken. */
static void push_children(GArray *pending, struct flame_frame parent, uint64_t hidden)
{
	g_autoptr(GPtrArray) children = g_ptr_array_new();
	uint64_t end = parent.start;

	for (struct context *child = parent.context->first_child; child;
	     child = child->next_sibling) {
		if (child->total > hidden) {
			g_ptr_array_add(children, child);
			end += child->total;
		}
	}
	g_ptr_array_sort(children, compare_names);
	for (guint i = children->len; i--;) {
		struct flame_frame frame = { .context = children->pdata[i] };

		end -= frame.context->total;
		frame.start = end;
		g_array_append_val(pending, frame);
	}
}

GArray *flame_layout(const struct contexts *contexts)
{
	GArray *frames = g_array_new(false, false, sizeof(struct flame_frame));
	g_autoptr(GArray) pending = g_array_new(false, false, sizeof(struct flame_frame));
	struct flame_frame frame = { .context = contexts->root };
	uint64_t hidden = heaviest_hidden(contexts);

	g_array_append_val(pending, frame);
	while (pending->len) {
		frame = g_array_index(pending, struct flame_frame, pending->len - 1);
		g_array_set_size(pending, pending->len - 1);
		g_array_append_val(frames, frame);
		push_children(pending, frame, hidden);
	}
	return frames;
}
