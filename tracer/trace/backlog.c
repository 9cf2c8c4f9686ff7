#include "tracer/trace/backlog.h"

struct lane {
	struct teller *teller;
	struct teller_task *task;
	uint64_t users;
	GQueue backlogs; /* those that have memos, the oldest first */
	GSequence *turns; /* NULL until a memo has had to wait */
	guint waiting;
	uint64_t serial;
};

struct turn {
	struct memo memo;
	uint64_t ts_ns;
	uint64_t serial;
};

void backlog_init(struct backlog *backlog, struct teller *teller, struct teller_task *task)
{
	struct lane *lane = task->kept ?: g_new0(struct lane, 1);

	task->kept = lane;
	lane->teller = teller;
	lane->task = teller_hold(task);
	lane->users++;
	*backlog = (struct backlog){ g_array_new(false, false, sizeof(struct memo)), lane,
				     .link.data = backlog };
}

void backlog_clear(struct backlog *backlog)
{
	struct lane *lane = backlog->lane;
	struct teller *teller = lane->teller;
	struct teller_task *task = lane->task;

	g_array_unref(backlog->memos);
	if (!--lane->users) {
		g_clear_pointer(&lane->turns, g_sequence_free);
		g_clear_pointer(&task->kept, g_free);
	}
	teller_release(teller, task);
}

uint64_t backlog_start_ns(const struct backlog *backlog)
{
	return g_array_index(backlog->memos, struct memo, 0).ts_ns;
}

static void join_queue(struct backlog *backlog)
{
	GQueue *backlogs = &backlog->lane->backlogs;
	GList *before = backlogs->tail;

	while (before && backlog_start_ns(before->data) > backlog_start_ns(backlog))
		before = before->prev;
	g_queue_insert_after_link(backlogs, before, &backlog->link);
}

void backlog_add(struct backlog *backlog, struct memo memo)
{
	g_array_append_val(backlog->memos, memo);
	if (backlog->memos->len == 1)
		join_queue(backlog);
}

static bool is_due(const struct lane *lane, uint64_t ts_ns)
{
	return !lane->backlogs.head || ts_ns <= backlog_start_ns(lane->backlogs.head->data);
}

static void tell_due(struct lane *lane)
{
	for (; lane->waiting; lane->waiting--) {
		GSequenceIter *first = g_sequence_get_begin_iter(lane->turns);
		struct turn *turn = g_sequence_get(first);

		if (!is_due(lane, turn->ts_ns))
			break;
		teller_tell(lane->teller, &turn->memo);
		g_sequence_remove(first);
	}
}

static int compare_turns(gconstpointer a, gconstpointer b, gpointer unused G_GNUC_UNUSED)
{
	const struct turn *left = a, *right = b;

	if (left->ts_ns != right->ts_ns)
		return left->ts_ns < right->ts_ns ? -1 : 1;
	return (left->serial > right->serial) - (left->serial < right->serial);
}

static void tell_in_turn(struct backlog *backlog, struct memo *memo)
{
	struct lane *lane = backlog->lane;

	/* A stack's own order must hold even if it moves to a thread whose clock is behind. */
	backlog->told_ns = MAX(backlog->told_ns, memo->ts_ns);
	if (!lane->waiting && is_due(lane, backlog->told_ns)) {
		teller_tell(lane->teller, memo);
		return;
	}
	struct turn turn = { *memo, backlog->told_ns, lane->serial++ };

	lane->turns = lane->turns ?: g_sequence_new(g_free);
	g_sequence_insert_sorted(lane->turns, g_memdup2(&turn, sizeof(turn)), compare_turns, NULL);
	lane->waiting++;
}

void backlog_tell(struct backlog *backlog, guint count)
{
	if (!count)
		return;
	g_queue_unlink(&backlog->lane->backlogs, &backlog->link);
	for (guint i = 0; i < count; i++)
		tell_in_turn(backlog, &g_array_index(backlog->memos, struct memo, i));
	g_array_remove_range(backlog->memos, 0, count);
	if (backlog->memos->len)
		join_queue(backlog);
	tell_due(backlog->lane);
}

void backlog_drop(struct backlog *backlog, guint count)
{
	GArray *memos = backlog->memos;

	for (guint i = memos->len - count; i < memos->len; i++)
		memo_drop(backlog->lane->teller, &g_array_index(memos, struct memo, i));
	g_array_set_size(memos, memos->len - count);
	if (count && !memos->len) {
		g_queue_unlink(&backlog->lane->backlogs, &backlog->link);
		tell_due(backlog->lane);
	}
}

guint backlog_waiting(const struct backlog *backlog)
{
	return backlog->lane->waiting;
}

struct backlog *backlog_in_the_way(const struct backlog *backlog)
{
	return backlog->lane->waiting ? backlog->lane->backlogs.head->data : NULL;
}
