/*
 * --fold: keeps calls back until it is known whether they repeat, and passes on each run as one
 * call with `calls` and `slowest_ns` in its detail. Each task's calls must nest.
 */
#include "tracer/trace/detail.h"
#include "tracer/trace/filter/filters.h"
#include "tracer/trace/filter/runs.h"
#include "tracer/trace/relay.h"

enum {
	MOST_HELD = 20000, /* runs, by one task */
	MOST_LEVELS = 200, /* that are held, which bounds the recursion */
	SCREEN = 18, /* lines, less the root's and the footer */
	ORDERED_SIGNALS = 16, /* a timer's would break every run */
	PATIENCE_NS = 2000000,
	LONGEST_WAIT_NS = 1000000000,
	SLOW_WAITS = 20, /* of those, since a slow call is best shown in one piece */
};

struct passed {
	struct call call;
	uint64_t shown_ns; /* these two are the task's at its entry */
	struct waits shown_waits;
};

/* An open call. Level 0 stands for what is above the roots. */
struct level {
	struct run_of_calls *run;
	struct passed passed;
	uint64_t seen_ns;
};

/* In task->view. */
struct folded_task {
	struct task task;
	GArray *levels;
	guint passed_count; /* of levels */
	int64_t held;
	unsigned signals;
	uint64_t shown_ns; /* these two add up what has been passed on */
	struct waits shown_waits;
	uint64_t busy_ns; /* these two are by the ticks, and 0 if nothing is held */
	uint64_t held_ns;
	uint64_t patience_ns;
	uint64_t idle_shape; /* of what was passed on when it was last idle */
	GList link;
};

struct fold {
	struct relay relay;
	struct fold_options options;
	GQueue tasks;
	GString *detail;
	uint64_t last_id;
	uint64_t now_ns;
};

static const struct function group = { "(repeated)", "", .index = FUNCTION_NO_INDEX },
			     negligible = { "(negligible)", "", .index = FUNCTION_NO_INDEX };

static struct level *level_at(const struct folded_task *task, guint index)
{
	return &g_array_index(task->levels, struct level, index);
}

/* The next sink takes a call's duration and waits from the task's, so those are made to fit. */
static void set_time(struct folded_task *task, uint64_t ts_ns)
{
	task->task.overhead_ns = ts_ns - task->shown_ns;
	task->task.waited = task->shown_waits;
}

static void pass_entry(struct fold *fold, struct folded_task *task, const struct run_of_calls *run,
		       struct passed *passed, const struct passed *outer)
{
	*passed = (struct passed){ { run->function ?: &group, ++fold->last_id, run->start_ns,
				     .depth = outer ? outer->call.depth + 1 : 0,
				     .was_open = run->was_open },
				   task->shown_ns,
				   task->shown_waits };
	set_time(task, run->start_ns);
	task->task.detail = run->entry_detail;
	relay_enter(&fold->relay.sink, &task->task, &passed->call, outer ? &outer->call : NULL);
	task->task.detail = NULL;
}

static void put_number(GString *detail, const char *key, uint64_t number)
{
	detail_put(detail, TOKEN_KEY, key);
	detail_put_number(detail, (int64_t)number);
}

static void pass_end(struct fold *fold, struct folded_task *task, const struct run_of_calls *run,
		     struct passed *passed, bool hides_callees)
{
	GString *detail = g_string_truncate(fold->detail, 0);
	struct call *call = &passed->call;

	if (run->end_detail)
		g_string_append_len(detail, run->end_detail,
				    (gssize)detail_size(run->end_detail) - 1);
	if (run->function && run->calls > 1) {
		put_number(detail, "calls", run->calls);
		put_number(detail, "slowest_ns", run->slowest_ns);
	}
	if (hides_callees)
		put_number(detail, "negligible", 1);
	call->child_ns = run->total_ns;
	call->overhead_ns = run->end_ns - run->start_ns;
	call->has_waits = run->has_waits;
	call->waits = run->waits;
	task->shown_ns = passed->shown_ns + run->total_ns;
	task->shown_waits = passed->shown_waits;
	waits_add(&task->shown_waits, run->waits);
	set_time(task, run->end_ns);
	task->task.detail = detail->len ? detail->str : NULL;
	relay_leave(&fold->relay.sink, &task->task, call, run->end_ns, run->how);
	task->task.detail = NULL;
}

static void pass_list(struct fold *fold, struct folded_task *task, const GPtrArray *list,
		      const struct passed *outer, uint64_t least_ns);

static void pass_run(struct fold *fold, struct folded_task *task, const struct run_of_calls *run,
		     const struct passed *outer, uint64_t least_ns)
{
	bool shows_callees = least_ns ? runs_count_lines(run->inner, least_ns) : !!run->inner;
	struct passed passed;

	if (!run->function && run->inner && run->inner->len == 1)
		return pass_run(fold, task, run->inner->pdata[0], outer, least_ns);
	pass_entry(fold, task, run, &passed, outer);
	if (shows_callees)
		pass_list(fold, task, run->inner, &passed, least_ns);
	pass_end(fold, task, run, &passed, run->inner && !shows_callees);
}

static void pass_list(struct fold *fold, struct folded_task *task, const GPtrArray *list,
		      const struct passed *outer, uint64_t least_ns)
{
	struct run_of_calls rest = { &negligible, .size = 0 };

	for (guint i = 0; list && i < list->len; i++)
		rest.size += ((const struct run_of_calls *)list->pdata[i])->total_ns < least_ns;
	for (guint i = 0; list && i < list->len; i++) {
		const struct run_of_calls *run = list->pdata[i];

		if (run->total_ns < least_ns && rest.size > 1)
			runs_add_up(&rest, run);
		else
			pass_run(fold, task, run, outer, least_ns);
	}
	if (rest.calls)
		pass_run(fold, task, &rest, outer, least_ns);
}

/* The smallest share of the root that leaves about a screen of lines. */
static uint64_t find_least(const struct folded_task *task, const GPtrArray *list)
{
	static const unsigned percents[] = { 1, 2, 3, 5, 8, 12, 20 };
	const struct run_of_calls *root = level_at(task, 1)->run;
	uint64_t root_ns = root->total_ns ?: task->shown_ns - level_at(task, 1)->passed.shown_ns,
		 least_ns = 0;

	for (guint i = 0; !root->total_ns && list && i < list->len; i++)
		root_ns += ((const struct run_of_calls *)list->pdata[i])->total_ns;
	for (size_t i = 0; i < G_N_ELEMENTS(percents); i++) {
		least_ns = root_ns / 100 * percents[i];
		if (runs_count_lines(list, least_ns) <=
		    (task->task.goroutine.is_follower ? SCREEN / 2U : SCREEN))
			break;
	}
	return least_ns;
}

/* Passes on the calls that have ended under a level that has itself been passed on. */
static void pass_inner(struct fold *fold, struct folded_task *task, guint index)
{
	struct level *level = level_at(task, index);
	GPtrArray *inner = level->run->inner;

	pass_list(fold, task, inner, index ? &level->passed : NULL,
		  fold->options.hides_quick && index ? find_least(task, inner) : 0);
	for (guint i = 0; inner && i < inner->len; i++)
		task->held -= (int64_t)((struct run_of_calls *)inner->pdata[i])->size;
	g_clear_pointer(&level->run->inner, g_ptr_array_unref);
}

/* As far down as the calls that were open by `seen_ns`. */
static void pass_held(struct fold *fold, struct folded_task *task, uint64_t seen_ns)
{
	for (guint at = task->passed_count - 1;; at++) {
		pass_inner(fold, task, at);
		if (at + 1 == task->levels->len || level_at(task, at + 1)->seen_ns > seen_ns)
			break;
		pass_entry(fold, task, level_at(task, at + 1)->run, &level_at(task, at + 1)->passed,
			   at ? &level_at(task, at)->passed : NULL);
		task->passed_count++;
	}
	task->held_ns = task->passed_count < task->levels->len ? fold->now_ns : 0;
}

static struct folded_task *task_of(struct fold *fold, struct task *source)
{
	struct folded_task *task = source->view;

	if (!task) {
		task = source->view = g_new0(struct folded_task, 1);
		task->levels = g_array_new(false, true, sizeof(struct level));
		g_array_append_val(task->levels,
				   (struct level){ .run = g_new0(struct run_of_calls, 1) });
		task->passed_count = 1;
		task->patience_ns = PATIENCE_NS;
		task->link.data = task;
		g_queue_push_tail_link(&fold->tasks, &task->link);
	}
	void *view = task->task.view;

	task->task = *source;
	task->task.view = view;
	task->task.detail = NULL;
	task->busy_ns = fold->now_ns;
	task->held_ns = task->held_ns ?: fold->now_ns ?: 1;
	return task;
}

static char *copy_detail(const struct task *task)
{
	return task->detail ? g_memdup2(task->detail, detail_size(task->detail)) : NULL;
}

static void fold_enter(struct sink *sink, struct task *source, struct call *call,
		       const struct call *parent)
{
	struct fold *fold = (struct fold *)sink;
	struct folded_task *task = task_of(fold, source);
	struct run_of_calls run = { call->function, .entry_detail = copy_detail(source), .calls = 1,
				    .start_ns = call->start_ns, .was_open = call->was_open };

	if (task->held > MOST_HELD || task->levels->len - task->passed_count > MOST_LEVELS)
		pass_held(fold, task, UINT64_MAX);
	g_array_append_val(task->levels, ((struct level){ g_memdup2(&run, sizeof(run)),
							  .seen_ns = fold->now_ns }));
	/* Each root may be a slow one, and is not added to another. */
	if (!parent && fold->options.hides_quick)
		pass_held(fold, task, UINT64_MAX);
}

static void fold_leave(struct sink *sink, struct task *source, const struct call *call,
		       uint64_t end_ns, enum how how)
{
	struct fold *fold = (struct fold *)sink;
	struct folded_task *task = task_of(fold, source);
	guint index = task->levels->len - 1;
	struct run_of_calls *run = level_at(task, index)->run,
			    *outer = level_at(task, index - 1)->run;

	run->end_detail = copy_detail(source);
	run->end_ns = end_ns;
	run->total_ns = run->slowest_ns = call_duration(call, end_ns);
	run->has_waits = call->has_waits;
	run->waits = call->has_waits ? call->waits : run->waits;
	run->how = how;
	if (index < task->passed_count) {
		pass_inner(fold, task, index);
		pass_end(fold, task, run, &level_at(task, index)->passed, false);
		runs_free(run);
		task->passed_count--;
	} else {
		runs_seal(run);
		outer->inner = outer->inner ?: runs_new_list();
		task->held += 1 - (int64_t)run->size;
		task->held += runs_append(outer->inner, run);
	}
	g_array_set_size(task->levels, index);
}

static void fold_notice(struct sink *sink, struct task *source, const struct notice *notice)
{
	struct fold *fold = (struct fold *)sink;
	struct folded_task *task = task_of(fold, source);

	if (notice->kind != NOTICE_SIGNAL || task->signals++ < ORDERED_SIGNALS)
		pass_held(fold, task, UINT64_MAX);
	fold->relay.next->notice(fold->relay.next, &task->task, notice);
}

static void fold_task_end(struct sink *sink, struct task *source)
{
	struct fold *fold = (struct fold *)sink;
	struct folded_task *task = task_of(fold, source);

	pass_held(fold, task, UINT64_MAX);
	fold->relay.next->task_end(fold->relay.next, &task->task);
	g_queue_unlink(&fold->tasks, &task->link);
	for (guint i = 0; i < task->levels->len; i++)
		runs_free(level_at(task, i)->run);
	g_array_unref(task->levels);
	g_clear_pointer(&source->view, g_free);
}

/*
 * A thread that rests is shown at once, before it can print anything. But one that does the same
 * between its rests is waited for longer each time.
 */
static void pass_resting(struct fold *fold, struct folded_task *task)
{
	uint64_t shape = 0;

	for (guint i = task->passed_count - 1; i < task->levels->len; i++) {
		const struct run_of_calls *run = level_at(task, i)->run;

		shape = shape * 31 + (uintptr_t)run->function;
		for (guint j = 0; run->inner && j < run->inner->len; j++)
			shape = shape * 31 + ((struct run_of_calls *)run->inner->pdata[j])->shape;
	}
	task->patience_ns = shape == task->idle_shape ? 2 * task->patience_ns : PATIENCE_NS;
	task->idle_shape = shape;
	pass_held(fold, task, UINT64_MAX);
}

static bool fold_tick(struct sink *sink, uint64_t now_ns)
{
	struct fold *fold = (struct fold *)sink;

	for (const GList *at = fold->tasks.head; at && fold->options.is_watched; at = at->next) {
		struct folded_task *task = at->data;

		if (!task->held_ns)
			continue;
		if (task->busy_ns == fold->now_ns)
			task->busy_ns = now_ns - 1;
		task->held_ns = task->held_ns == 1 ? now_ns : task->held_ns;
		if (!fold->options.hides_quick && now_ns - task->busy_ns > task->patience_ns)
			pass_resting(fold, task);
		else if (now_ns - task->held_ns >
			 (fold->options.hides_quick ? SLOW_WAITS : 1) * (uint64_t)LONGEST_WAIT_NS)
			pass_held(fold, task, now_ns - LONGEST_WAIT_NS / 2);
	}
	fold->now_ns = now_ns;
	return fold->relay.next->tick(fold->relay.next, now_ns);
}

static void fold_free(struct sink *sink)
{
	g_string_free(((struct fold *)sink)->detail, true);
	g_free(sink);
}

struct sink *fold_new(struct sink *next, struct fold_options options)
{
	struct fold *fold = g_new0(struct fold, 1);
	struct sink *sink = &fold->relay.sink;

	relay_init(&fold->relay, next);
	fold->options = options;
	fold->detail = g_string_new(NULL);
	sink->enter = fold_enter;
	sink->leave = fold_leave;
	sink->notice = fold_notice;
	sink->task_end = fold_task_end;
	sink->tick = fold_tick;
	sink->free = fold_free;
	return sink;
}
