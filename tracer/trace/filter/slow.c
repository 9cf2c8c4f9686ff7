/* --slower and --slowest: keeps each call back until its duration is known. */
#include "tracer/trace/file/facts.h"
#include "tracer/trace/filter/backlog.h"
#include "tracer/trace/filter/filters.h"

enum {
	MAX_DEATHS = 16,
	/* In call->view, beside a pointer to the call's subtree. */
	DROPPED = 1,
};

/* What has been kept back of a root and the calls under it. */
struct subtree {
	struct backlog backlog; /* first, so that a backlog can be cast to its subtree */
	uint64_t root;
	uint64_t true_start_ns;
	uint64_t duration_ns;
	uint64_t dropped;
	uint32_t family; /* if it has one, it leads it unless it is a follower */
	bool is_follower;
	bool is_open;
	GPtrArray *followers; /* that wait for its verdict; NULL if there are none */
	struct subtree *leader; /* NULL once there is a verdict */
	bool is_unwanted;
};

struct death {
	struct held_task *task;
	GVariant *notice;
};

struct slow {
	struct replayer replayer;
	struct filter_options options;
	GSequence *slowest; /* struct subtree, the quickest first */
	GHashTable *leaders; /* by family: a subtree, or NULL if it has been shown */
	struct held_task all_threads; /* goroutines move between them, and so share one queue */
	GArray *deaths;
	uint64_t kept; /* events that are not yet decided */
	uint64_t dropped; /* calls, in the subtrees that are shown */
};

static struct subtree *subtree_of(const struct call *call)
{
	return (struct subtree *)(call->view & ~(uintptr_t)DROPPED);
}

static void show(struct slow *slow, struct subtree *subtree, guint count)
{
	slow->kept -= count;
	backlog_pass(&subtree->backlog, count);
}

static void drop(struct slow *slow, struct subtree *subtree, guint count)
{
	slow->kept -= count;
	backlog_drop(&subtree->backlog, count);
}

static void end_subtree(struct slow *slow, struct subtree *subtree, bool is_shown);

/* The goroutines that a call has started are shown or dropped with it. */
static void judge_family(struct slow *slow, struct subtree *leader, bool is_shown)
{
	g_autoptr(GPtrArray) followers = g_steal_pointer(&leader->followers);

	if (leader->family && !leader->is_follower && is_shown)
		g_hash_table_insert(slow->leaders, GUINT_TO_POINTER(leader->family), NULL);
	else if (leader->family && !leader->is_follower)
		g_hash_table_remove(slow->leaders, GUINT_TO_POINTER(leader->family));
	for (guint i = 0; followers && i < followers->len; i++) {
		struct subtree *follower = followers->pdata[i];

		follower->leader = NULL;
		follower->is_unwanted = !is_shown;
		if (follower->is_open)
			(is_shown ? show : drop)(slow, follower, follower->backlog.events->len);
		else
			end_subtree(slow, follower, is_shown);
	}
}

static void join_family(struct slow *slow, struct subtree *subtree, struct goroutine goroutine)
{
	void *key = GUINT_TO_POINTER(goroutine.family), *leader = NULL;

	subtree->family = goroutine.family;
	subtree->is_follower = goroutine.is_follower;
	if (!subtree->is_follower) {
		g_hash_table_insert(slow->leaders, key, subtree);
		return;
	}
	subtree->is_unwanted = !g_hash_table_lookup_extended(slow->leaders, key, NULL, &leader);
	subtree->leader = leader;
	if (!leader)
		return;
	subtree->leader->followers = subtree->leader->followers ?: g_ptr_array_new();
	g_ptr_array_add(subtree->leader->followers, subtree);
}

static void end_subtree(struct slow *slow, struct subtree *subtree, bool is_shown)
{
	(is_shown ? show : drop)(slow, subtree, subtree->backlog.events->len);
	judge_family(slow, subtree, is_shown);
	slow->dropped += is_shown ? subtree->dropped : 0;
	backlog_clear(&subtree->backlog);
	g_free(subtree);
}

static uint64_t true_time(const struct slow *slow, uint64_t ts_ns, uint64_t overhead_ns)
{
	return slow->options.wants_raw_times ? ts_ns : ts_ns - overhead_ns;
}

static bool is_overdue(const struct slow *slow, uint64_t start_ns, uint64_t now_ns)
{
	return (int64_t)(now_ns - start_ns) > (int64_t)slow->options.slower_ns;
}

/* A call that is already slow enough need not be kept back any longer. */
static bool show_overdue(struct slow *slow, struct subtree *subtree, uint64_t now_ns)
{
	const struct held_event *events = (struct held_event *)subtree->backlog.events->data;
	guint len = subtree->backlog.events->len, count = 0;

	if (subtree->is_follower)
		return false;
	if (!slow->options.judges_roots) {
		while (count < len &&
		       is_overdue(slow,
				  true_time(slow, events[count].ts_ns, events[count].overhead_ns),
				  now_ns))
			count++;
	} else if (is_overdue(slow, subtree->true_start_ns, now_ns)) {
		subtree->duration_ns = UINT64_MAX;
		count = len;
	}
	show(slow, subtree, count);
	if (count && subtree->family)
		judge_family(slow, subtree, true);
	return count;
}

/* A suspended coroutine gets no new events, so it would block its thread's queue for ever. */
static void show_overdue_blockers(struct slow *slow, const struct subtree *subtree, uint64_t now_ns)
{
	struct backlog *other;

	while ((other = backlog_blocker(&subtree->backlog)) &&
	       show_overdue(slow, (struct subtree *)other, now_ns))
		continue;
}

static void keep(struct slow *slow, struct subtree *subtree, struct held_event event)
{
	backlog_add(&subtree->backlog, event);
	slow->kept++;
	if (subtree->is_follower && !subtree->leader)
		(subtree->is_unwanted ? drop : show)(slow, subtree, 1);
}

static void slow_enter(struct sink *sink, struct task *task, struct call *call,
		       const struct call *parent)
{
	struct slow *slow = (struct slow *)sink;
	struct subtree *subtree = parent ? subtree_of(parent) : g_new0(struct subtree, 1);
	uint64_t now_ns = true_time(slow, call->start_ns, task->overhead_ns);

	if (!parent) {
		*subtree = (struct subtree){ .root = call->id,
					     .true_start_ns = now_ns,
					     .is_open = true };
		if (task->goroutine.family && slow->options.judges_roots)
			join_family(slow, subtree, task->goroutine);
		backlog_init(&subtree->backlog, &slow->replayer,
			     task->goroutine.slot ? &slow->all_threads : held_task_of(task));
	}
	if (slow->options.judges_roots && !slow->options.slowest)
		show_overdue(slow, subtree, now_ns);
	show_overdue_blockers(slow, subtree, now_ns);
	bool is_dropped =
		parent && (parent->view & DROPPED ||
			   slow->kept + backlog_waiting(&subtree->backlog) >= FILTERS_MAX_EVENTS);

	call->view = (uintptr_t)subtree | (is_dropped ? DROPPED : 0);
	subtree->dropped += is_dropped;
	if (!is_dropped)
		keep(slow, subtree, held_event_of(task, call, subtree->root, call->start_ns));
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
	GArray *events = subtree->backlog.events;

	if (call->view & DROPPED)
		return;
	if (!slow->options.judges_roots && !is_slow && events->len) {
		/* Its callees were quick too, so its own entry is the last event held. */
		drop(slow, subtree, 1);
	} else {
		struct held_event event = held_event_of(task, call, subtree->root, end_ns);

		event.is_leave = true;
		event.how = how;
		keep(slow, subtree, event);
		if (!slow->options.judges_roots)
			show(slow, subtree, events->len);
	}
	show_overdue_blockers(slow, subtree, true_time(slow, end_ns, task->overhead_ns));
	if (call->depth)
		return;
	is_slow |= subtree->duration_ns == UINT64_MAX;
	subtree->duration_ns = duration_ns;
	subtree->is_open = false;
	if (subtree->leader)
		return;
	if (subtree->is_follower)
		end_subtree(slow, subtree, !subtree->is_unwanted);
	else if (is_slow && slow->options.slowest)
		rank(slow, subtree);
	else
		end_subtree(slow, subtree, is_slow);
}

/* Other notices are dropped, since they would come out of order with the calls. */
static void slow_notice(struct sink *sink, struct task *task, const struct notice *notice)
{
	struct slow *slow = (struct slow *)sink;

	if (notice->kind == NOTICE_EXEC ||
	    (notice->kind == NOTICE_EXIT && !slow->options.slowest)) {
		replayer_pass_notice(&slow->replayer, held_task_of(task), notice);
	} else if (notice->kind == NOTICE_EXIT && notice->signal &&
		   slow->deaths->len < MAX_DEATHS) {
		struct death death = { held_task_ref(held_task_of(task)),
				       g_variant_ref_sink(facts_of_notice(notice)) };

		g_array_append_val(slow->deaths, death);
	}
}

static int earliest_first(gconstpointer a, gconstpointer b, gpointer unused G_GNUC_UNUSED)
{
	uint64_t left = backlog_start_ns(a), right = backlog_start_ns(b);

	return (left > right) - (left < right);
}

static void show_subtree(gpointer subtree, gpointer slow)
{
	end_subtree(slow, subtree, true);
}

static void slow_finish(struct sink *sink, const struct stats *stats)
{
	struct slow *slow = (struct slow *)sink;
	struct stats shown = *stats;

	g_sequence_sort(slow->slowest, earliest_first, NULL);
	g_sequence_foreach(slow->slowest, show_subtree, slow);
	for (guint i = 0; i < slow->deaths->len; i++) {
		struct death *death = &g_array_index(slow->deaths, struct death, i);
		g_autoptr(GArray) stack = g_array_new(false, false, sizeof(struct stack_frame));
		struct notice notice = facts_to_notice(death->notice, stack);

		replayer_pass_notice(&slow->replayer, death->task, &notice);
		replayer_release(&slow->replayer, death->task);
		g_variant_unref(death->notice);
	}
	const char *omission =
		slow->dropped
			? "a slow call had too many calls under it to keep; use --fold, -D or -e"
			: NULL;

	shown.lost += slow->dropped;
	relay_finish_with(sink, &shown, &omission, 1);
}

static void slow_free(struct sink *sink)
{
	struct slow *slow = (struct slow *)sink;

	g_sequence_free(slow->slowest);
	g_array_unref(slow->deaths);
	g_hash_table_unref(slow->leaders);
	replayer_clear(&slow->replayer);
	g_free(slow);
}

struct sink *slow_new(struct sink *next, const struct filter_options *options)
{
	struct slow *slow = g_new0(struct slow, 1);
	struct sink *sink = &slow->replayer.relay.sink;

	replayer_init(&slow->replayer, next, options->wants_raw_times);
	slow->replayer.ignores_order = options->ignores_order;
	slow->options = *options;
	slow->slowest = g_sequence_new(NULL);
	slow->all_threads.references = 1;
	slow->leaders = g_hash_table_new(NULL, NULL);
	slow->deaths = g_array_new(false, false, sizeof(struct death));
	sink->enter = slow_enter;
	sink->leave = slow_leave;
	sink->notice = slow_notice;
	sink->task_end = replayer_on_task_end;
	sink->finish = slow_finish;
	sink->free = slow_free;
	return sink;
}
