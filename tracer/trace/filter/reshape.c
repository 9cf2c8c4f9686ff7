/* --own and --by: hides some calls, or puts another function in a call's place. */
#include "tracer/trace/filter/filters.h"
#include "tracer/trace/filter/replayer.h"

/* In call->view, under the id of its root. */
enum {
	HIDDEN = 1,
	OWNER_SHIFT = 1,
	ROOT_SHIFT = 3,
	OWNER_MASK = 3,
};

struct reshape {
	struct replayer replayer;
	struct reshape_options options;
	GHashTable *stand_ins; /* a module's or a file's name to struct function */
	GPtrArray *by_index;
};

/* Whose work a call is, given whose its caller's is. A root's caller counts as a library. */
static enum author owner_under(enum author caller, const struct function *function)
{
	bool is_start_up = caller == AUTHOR_START_UP ||
			   (caller == AUTHOR_LIBRARY && function->owner == AUTHOR_START_UP);

	if (is_start_up && !function->focus)
		return AUTHOR_START_UP;
	return function->owner == AUTHOR_LIBRARY ? AUTHOR_LIBRARY : AUTHOR_USER;
}

static bool is_hidden(const struct reshape *reshape, enum author caller, enum author owner)
{
	return reshape->options.is_own && owner && caller != AUTHOR_USER;
}

static const struct function *stand_in_for(struct reshape *reshape, const struct function *function)
{
	if (function && function->owner && !function->short_name)
		reshape->options.on_shown(reshape->options.context, function);
	if (!function || reshape->options.by == ROWS_BY_FUNCTION)
		return function;
	if (function->index >= reshape->by_index->len)
		g_ptr_array_set_size(reshape->by_index, (int)function->index + 1);
	void **known = &reshape->by_index->pdata[function->index];

	if (*known)
		return *known;
	const char *name = reshape->options.by == ROWS_BY_MODULE ? function->module
								 : function->file ?: "(no source)";
	char *key = g_strconcat(function->module, "/", name, NULL);

	*known = g_hash_table_lookup(reshape->stand_ins, key)
			 ?: g_memdup2(&(struct function){ name, function->module,
							  .index = g_hash_table_size(
								  reshape->stand_ins) },
				      sizeof(*function));
	if (!g_hash_table_contains(reshape->stand_ins, key))
		g_hash_table_insert(reshape->stand_ins, g_steal_pointer(&key), *known);
	g_free(key);
	return *known;
}

static void pass(struct reshape *reshape, struct task *task, const struct call *call,
		 uint64_t ts_ns, bool is_leave, enum how how)
{
	if (call->view & HIDDEN)
		return;
	struct held_event event = held_event_of(task, call, call->view >> ROOT_SHIFT, ts_ns);

	event.function = stand_in_for(reshape, call->function);
	event.is_leave = is_leave;
	event.how = how;
	replayer_replay(&reshape->replayer, &event);
}

static void reshape_enter(struct sink *sink, struct task *task, struct call *call,
			  const struct call *parent)
{
	struct reshape *reshape = (struct reshape *)sink;
	enum author caller = parent ? parent->view >> OWNER_SHIFT & OWNER_MASK : AUTHOR_LIBRARY;
	enum author owner = owner_under(caller, call->function);

	call->view = (parent ? parent->view >> ROOT_SHIFT : call->id) << ROOT_SHIFT |
		     owner << OWNER_SHIFT | is_hidden(reshape, caller, owner);
	pass(reshape, task, call, call->start_ns, false, HOW_RETURN);
}

static void reshape_leave(struct sink *sink, struct task *task, const struct call *call,
			  uint64_t end_ns, enum how how)
{
	pass((struct reshape *)sink, task, call, end_ns, true, how);
}

static void reshape_count(struct sink *sink, struct task *task, const struct function *caller,
			  const struct function *callee, uint64_t calls)
{
	struct reshape *reshape = (struct reshape *)sink;
	enum author owner = caller ? caller->owner : AUTHOR_LIBRARY;

	if (!is_hidden(reshape, owner, callee->owner))
		stack_pass_count(&reshape->replayer.calls, &held_task_of(task)->task,
				 stand_in_for(reshape, caller), stand_in_for(reshape, callee),
				 calls);
}

/* A stack with nothing of the user's in it keeps its outermost frame, so that no time is lost. */
static void reshape_sample(struct sink *sink, struct task *task, const struct sample *sample)
{
	struct reshape *reshape = (struct reshape *)sink;
	g_autofree struct sampled_frame *frames = g_new(struct sampled_frame, sample->depth);
	struct sample shown = { frames, .count = sample->count, .ns = sample->ns };
	enum author caller = AUTHOR_LIBRARY;
	bool was_hidden = false;

	for (uint32_t i = 0; i < sample->depth; i++) {
		struct sampled_frame frame = sample->frames[i];
		enum author owner = owner_under(caller, frame.function);

		frame.has_hidden_caller |= was_hidden;
		was_hidden = is_hidden(reshape, caller, owner);
		if (!was_hidden || !i)
			frames[shown.depth] =
				(struct sampled_frame){ stand_in_for(reshape, frame.function),
							frame.has_hidden_caller };
		shown.depth += !was_hidden;
		caller = owner;
	}
	shown.depth = MAX(shown.depth, 1);
	if (!was_hidden && reshape->options.by == ROWS_BY_FUNCTION) {
		shown.file = sample->file;
		shown.line = sample->line;
	}
	reshape->replayer.relay.next->sample(reshape->replayer.relay.next,
					     &held_task_of(task)->task, &shown);
}

static void reshape_finish(struct sink *sink, const struct stats *stats)
{
	struct stats shown = *stats;

	shown.calls = stack_count(&((struct replayer *)sink)->calls);
	relay_finish_with(sink, &shown, NULL, 0);
}

static void reshape_free(struct sink *sink)
{
	struct reshape *reshape = (struct reshape *)sink;

	g_hash_table_unref(reshape->stand_ins);
	g_ptr_array_unref(reshape->by_index);
	replayer_clear(&reshape->replayer);
	g_free(reshape);
}

struct sink *reshape_new(const struct calls *calls, struct reshape_options options)
{
	struct reshape *reshape = g_new0(struct reshape, 1);
	struct sink *sink = &reshape->replayer.relay.sink;

	replayer_init(&reshape->replayer, calls->sink, calls->wants_raw_times);
	reshape->replayer.calls.max_depth = calls->max_depth;
	reshape->options = options;
	reshape->stand_ins = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	reshape->by_index = g_ptr_array_new();
	sink->enter = reshape_enter;
	sink->leave = reshape_leave;
	sink->count = sink->count ? reshape_count : NULL;
	sink->sample = sink->sample ? reshape_sample : NULL;
	sink->notice = replayer_on_notice;
	sink->task_end = replayer_on_task_end;
	sink->finish = reshape_finish;
	sink->free = reshape_free;
	return sink;
}
