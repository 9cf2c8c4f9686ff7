/* -e and -F with a condition. A call that cannot be judged at its entry is kept back to its end. */
#include <inttypes.h>

#include "tracer/base/text.h"
#include "tracer/query/evaluate.h"
#include "tracer/query/sinks.h"
#include "tracer/trace/filter/backlog.h"
#include "tracer/trace/filter/filters.h"

enum mark {
	SELECTED = 1,
	IN_FOCUS = 2, /* at first, only that the call opens it */
	UNDECIDED = 4,
	LOST = 8,
};

/* An open call. */
struct level {
	guint held_at; /* its entry, while it is undecided */
	uint8_t marks;
	uint8_t passed_marks; /* of the call at this depth that was last passed on or dropped */
};

/* A root and the calls under it. */
struct lane {
	struct backlog backlog;
	uint64_t root;
	GArray *levels;
	unsigned undecided;
};

struct conditions {
	struct replayer replayer;
	struct query *query;
	bool needs_focus;
	uint64_t held;
	uint64_t lost;
	uint64_t unjudged;
	uint64_t unfollowed;
	GPtrArray *spare_lanes;
	GHashTable *families; /* those that are in the focus */
};

/* Whether any of the function's rules of this kind holds; `otherwise` if it has none. */
static enum verdict judge_kind(const struct conditions *conditions, enum rule_kind kind,
			       const struct call_facts *facts, enum verdict otherwise)
{
	enum verdict verdict = VERDICT_NO;
	const struct rule *rule;
	bool has_any = false;

	QUERY_FOR_RULES(rule, conditions->query, query_rules_of(conditions->query, facts->function))
	{
		if (rule->kind != kind || verdict == VERDICT_YES)
			continue;
		verdict = evaluate_condition(rule->expression, facts) ?: verdict;
		has_any = true;
	}
	return has_any ? verdict : otherwise;
}

static uint8_t judge(const struct conditions *conditions, const struct call_facts *facts)
{
	enum verdict selected = judge_kind(conditions, RULE_SELECT, facts, VERDICT_YES);
	enum verdict excluded = judge_kind(conditions, RULE_EXCLUDE, facts, VERDICT_NO);
	enum verdict focus = judge_kind(conditions, RULE_FOCUS, facts, facts->function->focus);

	return (selected == VERDICT_YES && excluded != VERDICT_YES ? SELECTED : 0) |
	       (focus == VERDICT_YES || !conditions->needs_focus ? IN_FOCUS : 0) |
	       (MAX(MAX(selected, excluded), focus) == VERDICT_UNKNOWN ? UNDECIDED : 0);
}

static struct level *level_at(const struct lane *lane, uint32_t depth)
{
	return &g_array_index(lane->levels, struct level, depth);
}

/* For each event in turn. `marks` count only for an entry. */
static bool is_shown(struct lane *lane, uint32_t depth, bool is_leave, uint8_t marks)
{
	struct level *level = level_at(lane, depth);

	if (!is_leave)
		level->passed_marks = marks | (depth ? level[-1].passed_marks & IN_FOCUS : 0);
	return (level->passed_marks & (SELECTED | IN_FOCUS)) == (SELECTED | IN_FOCUS);
}

static void pass_held(struct conditions *conditions, struct lane *lane)
{
	struct held_event *events = (struct held_event *)lane->backlog.events->data;
	guint len = lane->backlog.events->len, shown = 0;

	for (guint i = 0; i < len; i++) {
		struct held_event event = events[i];

		if (!is_shown(lane, event.depth, event.is_leave, event.marks))
			continue;
		events[i] = events[shown];
		events[shown++] = event;
	}
	conditions->held -= len;
	backlog_drop(&lane->backlog, len - shown);
	backlog_pass(&lane->backlog, shown);
}

static void hold(struct conditions *conditions, struct lane *lane, struct held_event event)
{
	backlog_add(&lane->backlog, event);
	conditions->held++;
	if (!lane->undecided)
		pass_held(conditions, lane);
}

static struct lane *take_lane(struct conditions *conditions, struct task *task, uint64_t root)
{
	GPtrArray *spare = conditions->spare_lanes;
	struct lane *lane = spare->len ? g_ptr_array_steal_index(spare, spare->len - 1)
				       : g_new0(struct lane, 1);

	lane->root = root;
	lane->levels = lane->levels ?: g_array_new(false, true, sizeof(struct level));
	backlog_init(&lane->backlog, &conditions->replayer, held_task_of(task));
	return lane;
}

static void free_lane(void *lane)
{
	g_array_unref(((struct lane *)lane)->levels);
	g_free(lane);
}

/* A goroutine is in the focus if the call that started it was known to be by then. */
static uint8_t judge_family(struct conditions *conditions, const struct task *task, uint8_t marks)
{
	struct goroutine goroutine = task->goroutine;

	if (goroutine.is_follower) {
		return marks | (g_hash_table_contains(conditions->families,
						      GUINT_TO_POINTER(goroutine.family))
					? IN_FOCUS
					: 0);
	}
	if (marks & IN_FOCUS)
		g_hash_table_add(conditions->families, GUINT_TO_POINTER(goroutine.family));
	conditions->unfollowed += !(marks & IN_FOCUS) && marks & UNDECIDED;
	return marks;
}

static void conditions_enter(struct sink *sink, struct task *task, struct call *call,
			     const struct call *parent)
{
	struct conditions *conditions = (struct conditions *)sink;
	struct lane *lane =
		parent ? (struct lane *)parent->view : take_lane(conditions, task, call->id);
	uint8_t marks =
		judge(conditions, &(struct call_facts){ call->function, .entry = task->detail });

	if (!parent && task->goroutine.family)
		marks = judge_family(conditions, task, marks);
	bool is_lost = (lane->undecided || marks & UNDECIDED) &&
		       conditions->held + backlog_waiting(&lane->backlog) >= FILTERS_MAX_EVENTS;

	call->view = (uintptr_t)lane;
	g_array_set_size(lane->levels, MAX(lane->levels->len, call->depth + 1));
	struct level *level = level_at(lane, call->depth);

	is_lost |= parent && level[-1].marks & LOST;
	/* Nothing will be known of a call that was already open, and it could hold all the rest
	 * back. */
	level->marks = is_lost ? LOST : marks & ~(call->was_open ? UNDECIDED : 0);
	level->held_at = lane->backlog.events->len;
	conditions->lost += is_lost;
	conditions->unjudged += call->was_open && marks & UNDECIDED;
	lane->undecided += !!(level->marks & UNDECIDED);
	if (is_lost || (!lane->undecided && !is_shown(lane, call->depth, false, marks)))
		return;
	struct held_event event = held_event_of(task, call, lane->root, call->start_ns);

	event.marks = marks;
	hold(conditions, lane, event);
}

static void decide(struct conditions *conditions, struct lane *lane, const struct task *task,
		   const struct call *call, uint64_t end_ns)
{
	struct held_event *entry = &g_array_index(lane->backlog.events, struct held_event,
						  level_at(lane, call->depth)->held_at);

	entry->marks =
		judge(conditions, &(struct call_facts){ call->function, entry->detail, task->detail,
							call_duration(call, end_ns), true });
	conditions->unjudged += !!(entry->marks & UNDECIDED);
	lane->undecided--;
}

static void conditions_leave(struct sink *sink, struct task *task, const struct call *call,
			     uint64_t end_ns, enum how how)
{
	struct conditions *conditions = (struct conditions *)sink;
	struct lane *lane = (struct lane *)call->view;
	uint8_t marks = level_at(lane, call->depth)->marks;

	if (!(marks & LOST) && (lane->undecided || is_shown(lane, call->depth, true, 0))) {
		struct held_event event = held_event_of(task, call, lane->root, end_ns);

		event.is_leave = true;
		event.how = how;
		if (marks & UNDECIDED)
			decide(conditions, lane, task, call, end_ns);
		hold(conditions, lane, event);
	}
	if (call->depth)
		return;
	backlog_clear(&lane->backlog);
	g_ptr_array_add(conditions->spare_lanes, lane);
}

static void conditions_finish(struct sink *sink, const struct stats *stats)
{
	struct conditions *conditions = (struct conditions *)sink;
	g_autofree char *unjudged = g_strdup_printf(
		"a condition could not be judged for %" PRIu64
		" call%s, since a value was unavailable, cut or behind a null pointer",
		conditions->unjudged, text_plural(conditions->unjudged));
	const char *sentences[] = {
		conditions->unjudged ? unjudged : NULL,
		conditions->unfollowed
			? "goroutines are not followed where a condition is judged only at the end of a call; use --slower"
			: NULL,
		conditions->lost ? "too many calls waited for a condition to be judged; use -e"
				 : NULL
	};
	struct stats shown = *stats;

	shown.calls = stack_count(&conditions->replayer.calls);
	shown.lost += conditions->lost;
	relay_finish_with(sink, &shown, sentences, G_N_ELEMENTS(sentences));
}

static void conditions_free(struct sink *sink)
{
	g_ptr_array_unref(((struct conditions *)sink)->spare_lanes);
	g_hash_table_unref(((struct conditions *)sink)->families);
	replayer_clear((struct replayer *)sink);
	g_free(sink);
}

struct sink *conditions_new(struct query *query, const struct calls *calls)
{
	struct conditions *conditions = g_new0(struct conditions, 1);
	struct sink *sink = &conditions->replayer.relay.sink;

	replayer_init(&conditions->replayer, calls->sink, calls->wants_raw_times);
	conditions->replayer.calls.max_depth = calls->max_depth;
	conditions->families = g_hash_table_new(NULL, NULL);
	conditions->query = query;
	conditions->needs_focus = calls->needs_focus;
	conditions->spare_lanes = g_ptr_array_new_with_free_func(free_lane);
	sink->enter = conditions_enter;
	sink->leave = conditions_leave;
	sink->notice = replayer_on_notice;
	sink->task_end = replayer_on_task_end;
	sink->finish = conditions_finish;
	sink->free = conditions_free;
	return sink;
}
