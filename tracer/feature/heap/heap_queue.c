#include "tracer/feature/heap/heap_queue.h"

void heap_queue_init(struct heap_queue *queue, struct sink *sink, bool keeps_holdings)
{
	*queue = (struct heap_queue){ sink, .waiting = g_array_new(false, false,
								   sizeof(struct heap_event)) };
	if (keeps_holdings)
		queue->holdings =
			g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)holdings_free);
}

void heap_queue_clear(struct heap_queue *queue)
{
	g_array_unref(queue->waiting);
	g_clear_pointer(&queue->holdings, g_hash_table_unref);
}

void heap_queue_add(struct heap_queue *queue, const struct heap_event *event)
{
	GArray *waiting = queue->waiting;

	queue->is_sorted &=
		!waiting->len ||
		g_array_index(waiting, struct heap_event, waiting->len - 1).ts_ns <= event->ts_ns;
	g_array_append_vals(waiting, event, 1);
}

static int earliest_first(gconstpointer a, gconstpointer b)
{
	const struct heap_event *left = a, *right = b;

	return (left->ts_ns > right->ts_ns) - (left->ts_ns < right->ts_ns);
}

static struct heap_event *sort(struct heap_queue *queue)
{
	if (!queue->is_sorted)
		g_array_sort(queue->waiting, earliest_first);
	queue->is_sorted = true;
	return (struct heap_event *)queue->waiting->data;
}

struct holdings *heap_queue_holdings(struct heap_queue *queue, uint32_t space)
{
	struct holdings *holdings = g_hash_table_lookup(queue->holdings, GUINT_TO_POINTER(space));

	if (!holdings)
		g_hash_table_insert(queue->holdings, GUINT_TO_POINTER(space),
				    holdings = holdings_new());
	return holdings;
}

static void keep(struct heap_queue *queue, struct heap_event *event)
{
	struct holdings *holdings = heap_queue_holdings(queue, event->space);

	if (event->kind == HEAP_END)
		g_hash_table_remove(queue->holdings, GUINT_TO_POINTER(event->space));
	else if (!holdings->is_scanned)
		holdings_apply(holdings, event);
}

void heap_queue_pass_on(struct heap_queue *queue, uint64_t before_ns)
{
	struct heap_event *events = sort(queue);
	guint count = 0;

	for (; count < queue->waiting->len && events[count].ts_ns < before_ns; count++) {
		if (queue->holdings)
			keep(queue, &events[count]);
		queue->sink->heap(queue->sink, &events[count]);
	}
	g_array_remove_range(queue->waiting, 0, count);
}

struct holdings *heap_queue_settle(struct heap_queue *queue, uint32_t space)
{
	struct holdings *holdings = heap_queue_holdings(queue, space);
	struct heap_event *events = sort(queue);

	for (guint i = 0; i < queue->waiting->len; i++)
		if (events[i].space == space)
			holdings_apply(holdings, &events[i]);
	holdings->is_scanned = true;
	return holdings;
}
