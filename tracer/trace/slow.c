/* --slower and --slowest: keeps each call back until its duration is known. */
#include "tracer/trace/facts.h"
#include "tracer/trace/filters.h"
#include "tracer/trace/memo.h"

enum {
	MAX_DEATHS = 16,
	/* In call->view, beside a pointer to the call's subtree. */
	DROPPED = 1,
};

/* What has been kept back of a root and the calls under it. */
struct subtree {
	GArray *memos;
	uint64_t root;
	uint64_t true_start_ns;
	uint64_t duration_ns;
	uint64_t dropped;
};

struct death {
	struct teller_task *task;
	GVariant *notice;
};

struct slow {
	struct teller teller;
	struct filter_options options;
	GSequence *slowest; /* struct subtree, the quickest first */
	GArray *deaths;
	uint64_t kept; /* memos */
	uint64_t dropped; /* calls, in the subtrees that are shown */
};

static struct subtree *subtree_of(const struct call *call)
{
	return (struct subtree *)(call->view & ~(uintptr_t)DROPPED);
}

static void empty(struct slow *slow, struct subtree *subtree,
		  void (*use)(struct teller *teller, struct memo *memo))
{
	for (guint i = 0; i < subtree->memos->len; i++)
		use(&slow->teller, &g_array_index(subtree->memos, struct memo, i));
	slow->kept -= subtree->memos->len;
	g_array_set_size(subtree->memos, 0);
}

static void end_subtree(struct slow *slow, struct subtree *subtree, bool is_shown)
{
	empty(slow, subtree, is_shown ? teller_tell : memo_drop);
	slow->dropped += is_shown ? subtree->dropped : 0;
	g_array_unref(subtree->memos);
	g_free(subtree);
}

static uint64_t true_time(const struct slow *slow, const struct task *task, uint64_t ts_ns)
{
	return slow->options.wants_raw_times ? ts_ns : ts_ns - task->overhead_ns;
}

static void keep(struct slow *slow, struct subtree *subtree, struct memo memo)
{
	g_array_append_val(subtree->memos, memo);
	slow->kept++;
}

static void slow_enter(struct sink *sink, struct task *task, struct call *call,
		       const struct call *parent)
{
	struct slow *slow = (struct slow *)sink;
	struct subtree *subtree = parent ? subtree_of(parent) : g_new0(struct subtree, 1);
	uint64_t now_ns = true_time(slow, task, call->start_ns);

	if (!parent)
		*subtree = (struct subtree){ g_array_new(false, false, sizeof(struct memo)),
					     call->id, .true_start_ns = now_ns };
	/* A root that is already slow enough need not be kept back any longer. */
	if (slow->options.judges_roots && !slow->options.slowest &&
	    (int64_t)(now_ns - subtree->true_start_ns) > (int64_t)slow->options.slower_ns) {
		empty(slow, subtree, teller_tell);
		subtree->duration_ns = UINT64_MAX;
	}
	bool is_dropped = parent && (parent->view & DROPPED || slow->kept >= FILTERS_MAX_EVENTS);

	call->view = (uintptr_t)subtree | (is_dropped ? DROPPED : 0);
	subtree->dropped += is_dropped;
	if (!is_dropped)
		keep(slow, subtree, memo_of(task, call, subtree->root, call->start_ns));
}

static int quickest_first(gconstpointer a, gconstpointer b, gpointer unused G_GNUC_UNUSED)
{
	const struct subtree *left = a, *right = b;

	return (left->duration_ns > right->duration_ns) - (left->duration_ns < right->duration_ns);
}

static void rank(struct slow *slow, struct subtree *subtree)
{
	g_sequence_insert_sorted(slow->slowest, subtree, quickest_first, NULL);
	if ((guint)g_sequence_get_length(slow->slowest) <= slow->options.slowest)
		return;
	GSequenceIter *quickest = g_sequence_get_begin_iter(slow->slowest);

	end_subtree(slow, g_sequence_get(quickest), false);
	g_sequence_remove(quickest);
}

static void slow_leave(struct sink *sink, struct task *task, const struct call *call,
		       uint64_t end_ns, enum how how)
{
	struct slow *slow = (struct slow *)sink;
	struct subtree *subtree = subtree_of(call);
	uint64_t duration_ns = call_duration(call, end_ns);
	bool is_slow = duration_ns > slow->options.slower_ns || !slow->options.slower_ns;
	GArray *memos = subtree->memos;

	if (call->view & DROPPED)
		return;
	if (!slow->options.judges_roots && !is_slow && memos->len) {
		/* Its callees were quick too, so its own entry is the last memo. */
		memo_drop(&slow->teller, &g_array_index(memos, struct memo, memos->len - 1));
		g_array_set_size(memos, memos->len - 1);
		slow->kept--;
	} else {
		struct memo memo = memo_of(task, call, subtree->root, end_ns);

		memo.is_leave = true;
		memo.how = how;
		keep(slow, subtree, memo);
		if (!slow->options.judges_roots)
			empty(slow, subtree, teller_tell);
	}
	if (call->depth)
		return;
	is_slow |= subtree->duration_ns == UINT64_MAX;
	subtree->duration_ns = duration_ns;
	if (is_slow && slow->options.slowest)
		rank(slow, subtree);
	else
		end_subtree(slow, subtree, is_slow);
}

/* The rest would come out of order with the calls. */
static void slow_notice(struct sink *sink, struct task *task, const struct notice *notice)
{
	struct slow *slow = (struct slow *)sink;

	if (notice->kind == NOTICE_EXEC ||
	    (notice->kind == NOTICE_EXIT && !slow->options.slowest)) {
		teller_pass_notice(&slow->teller, teller_task(task), notice);
	} else if (notice->kind == NOTICE_EXIT && notice->signal &&
		   slow->deaths->len < MAX_DEATHS) {
		struct death death = { teller_hold(teller_task(task)),
				       g_variant_ref_sink(facts_of_notice(notice)) };

		g_array_append_val(slow->deaths, death);
	}
}

static void slow_task_end(struct sink *sink, struct task *task)
{
	teller_release((struct teller *)sink, teller_task(task));
	task->view = NULL;
}

static int earliest_first(gconstpointer a, gconstpointer b, gpointer unused G_GNUC_UNUSED)
{
	uint64_t left = g_array_index(((const struct subtree *)a)->memos, struct memo, 0).ts_ns;
	uint64_t right = g_array_index(((const struct subtree *)b)->memos, struct memo, 0).ts_ns;

	return (left > right) - (left < right);
}

static void show_subtree(gpointer subtree, gpointer slow)
{
	end_subtree(slow, subtree, true);
}

static void slow_finish(struct sink *sink, const struct stats *stats)
{
	struct slow *slow = (struct slow *)sink;
	g_autoptr(GPtrArray) omissions = g_ptr_array_new();
	struct stats shown = *stats;

	g_sequence_sort(slow->slowest, earliest_first, NULL);
	g_sequence_foreach(slow->slowest, show_subtree, slow);
	for (guint i = 0; i < slow->deaths->len; i++) {
		struct death *death = &g_array_index(slow->deaths, struct death, i);
		g_autoptr(GArray) stack = g_array_new(false, false, sizeof(struct stack_frame));
		struct notice notice = facts_to_notice(death->notice, stack);

		teller_pass_notice(&slow->teller, death->task, &notice);
		teller_release(&slow->teller, death->task);
		g_variant_unref(death->notice);
	}
	g_ptr_array_extend(omissions, (GPtrArray *)stats->omissions, NULL, NULL);
	if (slow->dropped)
		g_ptr_array_add(omissions,
				"a slow call had too many calls under it to keep; use -D or -e");
	shown.lost += slow->dropped;
	shown.omissions = omissions;
	slow->teller.relay.next->finish(slow->teller.relay.next, &shown);
}

static void slow_free(struct sink *sink)
{
	struct slow *slow = (struct slow *)sink;

	g_sequence_free(slow->slowest);
	g_array_unref(slow->deaths);
	teller_clear(&slow->teller);
	g_free(slow);
}

struct sink *slow_new(struct sink *next, const struct filter_options *options)
{
	struct slow *slow = g_new0(struct slow, 1);
	struct sink *sink = &slow->teller.relay.sink;

	teller_init(&slow->teller, next, options->wants_raw_times);
	slow->options = *options;
	slow->slowest = g_sequence_new(NULL);
	slow->deaths = g_array_new(false, false, sizeof(struct death));
	sink->enter = slow_enter;
	sink->leave = slow_leave;
	sink->notice = slow_notice;
	sink->task_end = slow_task_end;
	sink->finish = slow_finish;
	sink->free = slow_free;
	return sink;
}
