#include "tracer/trace/file/replay_facts.h"

#include "tracer/trace/file/codes.h"
#include "tracer/trace/file/facts.h"
#include "tracer/trace/file/window.h"

enum {
	MAX_FUNCTIONS = 1 << 22,
	MAX_SITE_DEPTH = 1024,
};

static bool define_function(struct replay *replay, GVariant *fact)
{
	const struct replay_options *options = replay->options;
	struct known *known = g_new(struct known, 1);

	known->fact = g_variant_ref(fact);
	known->function = facts_to_function(fact);
	known->function.index = options->first_index + replay->recording->functions->len;
	known->is_chosen = !options->choose || options->choose(options->context, &known->function);
	g_ptr_array_add(replay->recording->functions, known);
	return replay->recording->functions->len <= MAX_FUNCTIONS;
}

static bool define_site(struct replay *replay, GVariant *fact)
{
	uint64_t function = 0, caller = 0, depth = 0;

	g_variant_lookup(fact, "function", "t", &function);
	g_variant_lookup(fact, "caller", "t", &caller);
	if (function >= replay->recording->functions->len || caller > replay->recording->sites->len)
		return false;
	struct heap_site site = facts_to_site(fact);

	site.function = &((struct known *)replay->recording->functions->pdata[function])->function;
	site.caller = caller ? replay->recording->sites->pdata[caller - 1] : NULL;
	/* As when live, a function that -e leaves out is shown only as a direct caller. */
	if (site.caller && !((const struct known *)site.caller->function)->is_chosen &&
	    !((const struct known *)site.function)->is_chosen)
		site.caller = site.caller->caller;
	for (const struct heap_site *at = &site; at; at = at->caller)
		depth++;
	g_ptr_array_add(replay->recording->sites,
			(void *)heap_sites_keep(replay->recording->kept_sites, site));
	return depth <= MAX_SITE_DEPTH;
}

static bool mark_partial(struct replay *replay, GVariant *fact)
{
	uint64_t number = 0;

	g_variant_lookup(fact, "function", "t", &number);
	if (number < replay->recording->functions->len)
		((struct known *)replay->recording->functions->pdata[number])->function.is_partial =
			true;
	return number < replay->recording->functions->len;
}

static void pass_notice(struct replay *replay, GVariant *fact)
{
	g_autoptr(GArray) stack = g_array_new(false, false, sizeof(struct stack_frame));
	struct notice notice = facts_to_notice(fact, stack);

	if (notice.kind <= NOTICE_EXIT && window_holds(replay, notice.ts_ns) &&
	    !replay->thread->is_unwanted)
		replay->calls.sink->notice(replay->calls.sink, &replay->thread->task, &notice);
}

static const struct known *known_at(const struct replay *replay, uint64_t number)
{
	return number < replay->recording->functions->len
		       ? replay->recording->functions->pdata[number]
		       : NULL;
}

static bool pass_count(struct replay *replay, GVariant *fact)
{
	uint64_t from = 0, to = 0, calls = 0;

	g_variant_lookup(fact, "caller", "t", &from);
	g_variant_lookup(fact, "function", "t", &to);
	g_variant_lookup(fact, "calls", "t", &calls);
	const struct known *caller = known_at(replay, from - 1), *callee = known_at(replay, to);

	if (!callee || (from && !caller))
		return false;
	if (callee->is_chosen && !replay->thread->is_unwanted)
		stack_pass_count(&replay->calls, &replay->thread->task,
				 caller && caller->is_chosen ? &caller->function : NULL,
				 &callee->function, calls);
	return true;
}

static bool pass_sample(struct replay *replay, GVariant *fact)
{
	g_autoptr(GVariant) array = g_variant_lookup_value(fact, "frames", G_VARIANT_TYPE("a(uu)"));
	gsize count = 0;
	const struct written_frame *written =
		array ? g_variant_get_fixed_array(array, &count, sizeof(*written)) : NULL;
	g_autoptr(GArray) frames = g_array_new(false, false, sizeof(struct sampled_frame));
	struct heap_site place = facts_to_site(fact);
	struct sample sample = { .line = place.line, .file = place.file };
	bool was_hidden = false;

	for (gsize i = 0; i < count; i++) {
		const struct known *known = known_at(replay, written[i].function);

		if (!known || count > SAMPLE_MAX_DEPTH)
			return false;
		struct sampled_frame frame = { &known->function,
					       was_hidden || written[i].has_hidden_caller };

		if (known->is_chosen)
			g_array_append_val(frames, frame);
		was_hidden = !known->is_chosen;
	}
	sample.frames = (const struct sampled_frame *)frames->data;
	sample.depth = frames->len;
	sample.file = was_hidden ? NULL : sample.file;
	g_variant_lookup(fact, "samples", "t", &sample.count);
	g_variant_lookup(fact, "ns", "t", &sample.ns);
	if (sample.depth && !replay->thread->is_unwanted)
		replay->calls.sink->sample(replay->calls.sink, &replay->thread->task, &sample);
	return true;
}

static bool pass_tally(struct replay *replay, GVariant *fact)
{
	struct sink *sink = replay->calls.sink;
	struct tally tally = facts_to_tally(fact);
	uint64_t number = 0;

	g_variant_lookup(fact, "function", "t", &number);
	const struct known *known = known_at(replay, number);

	tally.function = known ? &known->function : NULL;
	if (known && known->is_chosen && sink && sink->tally && !replay->has_ended)
		sink->tally(sink, &tally);
	return known;
}

static bool pass_profile(struct replay *replay, enum fact kind, GVariant *fact)
{
	replay->is_refused = replay->options->needs_calls || !replay->calls.sink->sample;
	return !replay->is_refused && replay->thread &&
	       (kind == FACT_COUNT ? pass_count(replay, fact) : pass_sample(replay, fact));
}

static void describe_task(struct replay *replay, struct replayed_thread *thread, GVariant *fact)
{
	const GArray *tids = replay->options->tids;

	facts_to_task(fact, &thread->task);
	replay->has_waits |= thread->task.has_waits;
	thread->is_unwanted = tids && tids->len;
	for (guint i = 0; tids && i < tids->len; i++)
		thread->is_unwanted &= g_array_index(tids, int, i) != thread->task.tid;
	replay->has_wanted_thread |= !thread->is_unwanted;
}

static bool restore_task(struct replay *replay, struct span *bytes)
{
	struct replayed_thread *thread =
		replay_find_or_add(replay->threads, bytes, sizeof(*thread));
	uint64_t size;

	if (!thread || !get(bytes, &thread->ts_ns) || !get(bytes, &thread->task.overhead_ns) ||
	    !get(bytes, &thread->task.waited.blocked_ns) ||
	    !get(bytes, &thread->task.waited.runnable_ns) || !get(bytes, &size) ||
	    size > (size_t)(bytes->end - bytes->start))
		return false;
	g_autoptr(GVariant) fact = size ? facts_parse(bytes->start, size) : NULL;

	bytes->start += size;
	thread->is_live = fact;
	if (fact)
		describe_task(replay, thread, fact);
	return fact || !size;
}

static bool restore_stack(struct replay *replay, struct span *bytes)
{
	struct replayed_stack *track = replay_find_or_add(replay->tracks, bytes, sizeof(*track));
	uint64_t thread, slot, depth, function;
	struct early_call call = { 0 };

	if (!track || track->early || !get(bytes, &thread) || !get(bytes, &slot) ||
	    slot >= STACK_MAX_SLOTS || !get(bytes, &track->goroutine.id) ||
	    !get(bytes, &track->goroutine.parent) || !get(bytes, &depth) ||
	    (depth && thread >= replay->threads->len) ||
	    depth > MAX_OPEN_CALLS - replay->open_calls)
		return false;
	track->goroutine.slot = slot;
	track->thread = depth ? replay->threads->pdata[thread] : NULL;
	track->early = g_array_new(false, false, sizeof(call));
	for (uint64_t later_ns; depth--; replay->open_calls++) {
		if (!get(bytes, &function) || !get(bytes, &later_ns) ||
		    !(call.known = known_at(replay, function)))
			return false;
		call.start_ns += later_ns;
		g_array_append_val(track->early, call);
	}
	return true;
}

static bool restore(struct replay *replay, struct span bytes)
{
	uint64_t tasks, stacks;

	replay->wants_checkpoint = false;
	if (!get(&bytes, &replay->overhead_step) || !get(&bytes, &replay->heap.addr) ||
	    !get(&bytes, &replay->heap.ts_ns) || !get(&bytes, &tasks) || !get(&bytes, &stacks))
		return false;
	while (tasks--)
		if (!restore_task(replay, &bytes))
			return false;
	while (stacks--)
		if (!restore_stack(replay, &bytes))
			return false;
	return true;
}

static bool read_index(struct recording *recording, struct span bytes)
{
	g_autoptr(GArray) stretches = g_array_new(false, false, sizeof(struct stretch));
	struct stretch stretch;

	if (!get(&bytes, &recording->start_ns) || !get(&bytes, &recording->epoch_ns))
		return false;
	while (get(&bytes, &stretch.offset) && get(&bytes, &stretch.first_ns) &&
	       get(&bytes, &stretch.last_ns) && get(&bytes, &stretch.size))
		g_array_append_val(stretches, stretch);
	recording->stretches = stretches->len ? g_steal_pointer(&stretches) : NULL;
	return recording->stretches;
}

static bool define(struct replay *replay, enum fact kind, GVariant *fact)
{
	if (kind == FACT_FUNCTION)
		return define_function(replay, fact);
	if (kind == FACT_SITE)
		return define_site(replay, fact);
	if (kind == FACT_PARTIAL)
		return mark_partial(replay, fact);
	replay->expects_index = g_variant_lookup(fact, "indexed", "t", NULL);
	facts_to_stats(fact, &replay->recording->stats, replay->recording->omissions);
	return true;
}

bool replay_facts_read(struct replay *replay)
{
	struct span *events = replay->columns;
	uint64_t kind, size;

	if (!get(events, &kind) || !get(events, &size) ||
	    size > (size_t)(events->end - events->start))
		return false;
	struct span bytes = { events->start, events->start + size };
	bool is_definition = kind == FACT_FUNCTION || kind == FACT_SITE || kind == FACT_PARTIAL ||
			     kind == FACT_STATS;
	/* The index repeats them. */
	bool is_known = replay->recording->stretches || replay->has_ended;

	events->start += size;
	replay->has_ended |= kind == FACT_STATS;
	replay->has_passed_index |= kind == FACT_INDEX;
	if (kind == FACT_INDEX && !replay->calls.sink && !replay->recording->stretches)
		return read_index(replay->recording, bytes);
	if (kind == FACT_CHECKPOINT && replay->wants_checkpoint)
		return restore(replay, bytes);
	if ((kind > FACT_SAMPLE && kind != FACT_TALLY) || (is_definition && is_known))
		return true;
	g_autoptr(GVariant) fact = facts_parse(bytes.start, size);

	if (fact && is_definition)
		return define(replay, kind, fact);
	if (fact && kind == FACT_TALLY)
		return pass_tally(replay, fact);
	if (fact && kind >= FACT_COUNT && replay->calls.sink && !replay->has_ended)
		return pass_profile(replay, kind, fact);
	if (!fact || !replay->thread || replay->has_ended)
		return false;
	if (kind == FACT_TASK)
		describe_task(replay, replay->thread, fact);
	else
		pass_notice(replay, fact);
	return true;
}
