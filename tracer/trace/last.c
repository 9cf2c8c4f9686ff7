/* --last: keeps each thread's latest calls, and shows them when the thread or the trace ends. */
#include "tracer/trace/filters.h"
#include "tracer/trace/memo.h"

struct last {
	struct teller teller;
	uint32_t limit;
};

struct flight {
	GArray *memos; /* those before `first` have been dropped */
	guint first;
	uint32_t calls;
	GArray *parents; /* the entries of dropped calls that were still open at `first` */
};

static struct flight *flight_of(struct task *task)
{
	struct teller_task *copy = task->view ?: teller_task(task);

	if (!copy->kept) {
		struct flight fresh = { g_array_new(false, false, sizeof(struct memo)),
					.parents = g_array_new(false, false, sizeof(struct memo)) };

		copy->kept = g_memdup2(&fresh, sizeof(fresh));
	}
	return copy->kept;
}

static void forget_oldest(struct teller *teller, struct flight *flight)
{
	struct memo *memo = &g_array_index(flight->memos, struct memo, flight->first++);

	if (!memo->is_leave) {
		flight->calls -= !memo->was_open;
		memo->was_open = true;
		g_array_append_val(flight->parents, *memo);
		return;
	}
	for (guint i = flight->parents->len; i-- > 0;) {
		struct memo *parent = &g_array_index(flight->parents, struct memo, i);

		if (parent->root == memo->root) {
			memo_drop(teller, parent);
			g_array_remove_index(flight->parents, i);
			break;
		}
	}
	memo_drop(teller, memo);
}

static void last_enter(struct sink *sink, struct task *task, struct call *call,
		       const struct call *parent)
{
	struct last *last = (struct last *)sink;
	struct flight *flight = flight_of(task);
	struct memo memo = memo_of(task, call, parent ? parent->view : call->id, call->start_ns);

	call->view = memo.root;
	g_array_append_val(flight->memos, memo);
	flight->calls += !call->was_open;
	while (flight->calls > last->limit ||
	       g_array_index(flight->memos, struct memo, flight->first).is_leave)
		forget_oldest(&last->teller, flight);
	if (flight->first > flight->memos->len / 2) {
		g_array_remove_range(flight->memos, 0, flight->first);
		flight->first = 0;
	}
}

static void last_leave(struct sink *sink G_GNUC_UNUSED, struct task *task, const struct call *call,
		       uint64_t end_ns, enum how how)
{
	struct memo memo = memo_of(task, call, call->view, end_ns);

	memo.is_leave = true;
	memo.how = how;
	g_array_append_val(flight_of(task)->memos, memo);
}

static void land(struct teller *teller, struct teller_task *task)
{
	struct flight *flight = g_steal_pointer(&task->kept);
	uint64_t latest_ns = 0;

	if (!flight)
		return;
	for (guint i = 0; i < flight->parents->len; i++)
		teller_tell(teller, &g_array_index(flight->parents, struct memo, i));
	for (guint i = flight->first; i < flight->memos->len; i++) {
		latest_ns = g_array_index(flight->memos, struct memo, i).ts_ns;
		teller_tell(teller, &g_array_index(flight->memos, struct memo, i));
	}
	/* A coroutine that has moved to another thread ends there. */
	teller_close_all(teller, task, latest_ns);
	g_array_unref(flight->memos);
	g_array_unref(flight->parents);
	g_free(flight);
}

/* The rest would come out of order with the calls. */
static void last_notice(struct sink *sink, struct task *task, const struct notice *notice)
{
	if (notice->kind != NOTICE_EXIT && notice->kind != NOTICE_EXEC)
		return;
	land((struct teller *)sink, teller_task(task));
	teller_pass_notice((struct teller *)sink, teller_task(task), notice);
}

static void last_task_end(struct sink *sink, struct task *task)
{
	land((struct teller *)sink, teller_task(task));
	teller_release((struct teller *)sink, g_steal_pointer(&task->view));
}

static void last_free(struct sink *sink)
{
	teller_clear((struct teller *)sink);
	g_free(sink);
}

struct sink *last_new(struct sink *next, const struct filter_options *options)
{
	struct last *last = g_new(struct last, 1);
	struct sink *sink = &last->teller.relay.sink;

	teller_init(&last->teller, next, options->wants_raw_times);
	last->limit = options->last;
	sink->enter = last_enter;
	sink->leave = last_leave;
	sink->notice = last_notice;
	sink->task_end = last_task_end;
	sink->free = last_free;
	return sink;
}
