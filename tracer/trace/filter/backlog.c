#include "tracer/trace/filter/backlog.h"

struct thread_queue {
	struct replayer *replayer;
	struct held_task *task;
	uint64_t users;
	GQueue backlogs; /* those that hold events, the oldest first */
	GSequence *waiting; /* struct waiting_event; NULL until one has had to wait */
	guint waiting_count;
	uint64_t serial;
};

struct waiting_event {
	struct held_event event;
	uint64_t ts_ns;
	uint64_t serial;
};

void backlog_init(struct backlog *backlog, struct replayer *replayer, struct held_task *task)
{
	struct thread_queue *queue = task->filter_data ?: g_new0(struct thread_queue, 1);

	task->filter_data = queue;
	queue->replayer = replayer;
	queue->task = held_task_ref(task);
	queue->users++;
	*backlog = (struct backlog){ g_array_new(false, false, sizeof(struct held_event)), queue,
				     .link.data = backlog };
}

void backlog_clear(struct backlog *backlog)
{
	struct thread_queue *queue = backlog->queue;
	struct replayer *replayer = queue->replayer;
	struct held_task *task = queue->task;

	g_array_unref(backlog->events);
	if (!--queue->users) {
		g_clear_pointer(&queue->waiting, g_sequence_free);
		g_clear_pointer(&task->filter_data, g_free);
	}
	replayer_release(replayer, task);
}

uint64_t backlog_start_ns(const struct backlog *backlog)
{
	return g_array_index(backlog->events, struct held_event, 0).ts_ns;
}

static void join_queue(struct backlog *backlog)
{
	GQueue *backlogs = &backlog->queue->backlogs;
	GList *before = backlogs->tail;

	while (before && backlog_start_ns(before->data) > backlog_start_ns(backlog))
		before = before->prev;
	g_queue_insert_after_link(backlogs, before, &backlog->link);
}

void backlog_add(struct backlog *backlog, struct held_event event)
{
	g_array_append_val(backlog->events, event);
	if (backlog->events->len == 1)
		join_queue(backlog);
}

static bool is_due(const struct thread_queue *queue, uint64_t ts_ns)
{
	return !queue->backlogs.head || queue->replayer->ignores_order ||
	       ts_ns <= backlog_start_ns(queue->backlogs.head->data);
}

static void pass_due(struct thread_queue *queue)
{
	for (; queue->waiting_count; queue->waiting_count--) {
		GSequenceIter *first = g_sequence_get_begin_iter(queue->waiting);
		struct waiting_event *item = g_sequence_get(first);

		if (!is_due(queue, item->ts_ns))
			break;
		replayer_replay(queue->replayer, &item->event);
		g_sequence_remove(first);
	}
}

static int compare_waiting(gconstpointer a, gconstpointer b, gpointer unused G_GNUC_UNUSED)
{
	const struct waiting_event *left = a, *right = b;

	if (left->ts_ns != right->ts_ns)
		return left->ts_ns < right->ts_ns ? -1 : 1;
	return (left->serial > right->serial) - (left->serial < right->serial);
}

static void pass_or_queue(struct backlog *backlog, struct held_event *event)
{
	struct thread_queue *queue = backlog->queue;

	/* A stack's own order must hold even if it moves to a thread whose clock is behind. */
	backlog->passed_ns = MAX(backlog->passed_ns, event->ts_ns);
	if (!queue->waiting_count && is_due(queue, backlog->passed_ns)) {
		replayer_replay(queue->replayer, event);
		return;
	}
	struct waiting_event item = { *event, backlog->passed_ns, queue->serial++ };

	queue->waiting = queue->waiting ?: g_sequence_new(g_free);
	g_sequence_insert_sorted(queue->waiting, g_memdup2(&item, sizeof(item)), compare_waiting,
				 NULL);
	queue->waiting_count++;
}

void backlog_pass(struct backlog *backlog, guint count)
{
	if (!count)
		return;
	g_queue_unlink(&backlog->queue->backlogs, &backlog->link);
	for (guint i = 0; i < count; i++)
		pass_or_queue(backlog, &g_array_index(backlog->events, struct held_event, i));
	g_array_remove_range(backlog->events, 0, count);
	if (backlog->events->len)
		join_queue(backlog);
	pass_due(backlog->queue);
}

void backlog_drop(struct backlog *backlog, guint count)
{
	GArray *events = backlog->events;

	for (guint i = events->len - count; i < events->len; i++)
		replayer_drop(backlog->queue->replayer,
			      &g_array_index(events, struct held_event, i));
	g_array_set_size(events, events->len - count);
	if (count && !events->len) {
		g_queue_unlink(&backlog->queue->backlogs, &backlog->link);
		pass_due(backlog->queue);
	}
}

guint backlog_waiting(const struct backlog *backlog)
{
	return backlog->queue->waiting_count;
}

struct backlog *backlog_blocker(const struct backlog *backlog)
{
	return backlog->queue->waiting_count ? backlog->queue->backlogs.head->data : NULL;
}
