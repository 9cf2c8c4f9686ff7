#include "tracer/trace/file/replay.h"

#include "tracer/base/error.h"
#include "tracer/trace/detail.h"
#include "tracer/trace/file/chunks.h"
#include "tracer/trace/file/codes.h"
#include "tracer/trace/file/facts.h"
#include "tracer/trace/heap_sites.h"

enum {
	MAX_NUMBER = 1 << 20, /* of tasks, or of stacks, at one time */
	MAX_OPEN_CALLS = 1 << 23,
	MAX_FUNCTIONS = 1 << 22,
	MAX_SITE_DEPTH = 1024,
};

struct known {
	struct function function;
	bool is_chosen;
	GVariant *fact; /* holds its strings */
};

struct replayed_thread {
	struct task task;
	uint64_t ts_ns;
	bool is_live;
};

/* Holds only the chosen calls. */
struct replayed_stack {
	struct stack stack;
	uint32_t unchosen; /* open calls above the top frame */
	struct replayed_thread *thread; /* the last that ran on it */
};

struct replay {
	struct span columns[COLUMN_COUNT];
	struct replayed_thread *thread;
	struct replayed_stack *track;
	uint64_t overhead_step;
	uint32_t open_calls;
	struct calls calls;
	const struct replay_options *options;
	GPtrArray *functions;
	GPtrArray *threads;
	GPtrArray *tracks;
	GPtrArray *sites; /* by their numbers in the file */
	struct heap_sites *kept_sites;
	struct heap_event heap; /* the latest */
	struct stats stats;
	GPtrArray *omissions;
	bool has_ended;
	bool has_waits;
	bool is_refused; /* it is a sampled profile, which the options rule out */
};

static inline bool get(struct span *column, uint64_t *number)
{
	*number = 0;
	for (unsigned shift = 0; shift < 64 && column->start < column->end; shift += 7) {
		uint8_t byte = *column->start++;

		*number |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80)
			return true;
	}
	return false;
}

static inline bool advance(struct replay *replay)
{
	uint64_t elapsed_ns;

	if (!replay->thread || !get(&replay->columns[COLUMN_TIMES], &elapsed_ns))
		return false;
	replay->thread->ts_ns += elapsed_ns;
	replay->thread->task.overhead_ns += replay->overhead_step;
	return true;
}

static inline bool enter(struct replay *replay, uint64_t code, bool was_open)
{
	if (code - CODE_ENTER >= replay->functions->len || !advance(replay) ||
	    ++replay->open_calls > MAX_OPEN_CALLS)
		return false;
	const struct known *known = replay->functions->pdata[code - CODE_ENTER];
	struct replayed_stack *track = replay->track;
	struct frame *frame =
		known->is_chosen ? stack_push(&track->stack, &replay->calls, &replay->thread->task,
					      &known->function, replay->thread->ts_ns, was_open)
				 : NULL;

	track->thread = replay->thread;
	if (frame)
		frame->sp = track->unchosen;
	if (G_UNLIKELY(known->function.is_inlined) && frame && frame->is_shown)
		replay->calls.open_count += !was_open;
	track->unchosen = frame ? 0 : track->unchosen + 1;
	return true;
}

static inline void pop(struct replay *replay, struct replayed_stack *track,
		       struct replayed_thread *thread, enum how how)
{
	track->unchosen = stack_top(&track->stack)->sp;
	stack_pop(&track->stack, &replay->calls, &thread->task, thread->ts_ns, how);
}

static inline bool leave(struct replay *replay, enum how how)
{
	struct replayed_stack *track = replay->track;

	if (!advance(replay) || (!track->unchosen && !track->stack.len))
		return false;
	replay->open_calls--;
	if (track->unchosen)
		track->unchosen--;
	else
		pop(replay, track, replay->thread, how);
	return true;
}

/* A number is either in use or the next one. */
static void *find_or_add(GPtrArray *table, struct span *events, size_t size)
{
	uint64_t number;

	if (!get(events, &number) || number > table->len || number >= MAX_NUMBER)
		return NULL;
	if (number == table->len)
		g_ptr_array_add(table, g_malloc0(size));
	return table->pdata[number];
}

static bool switch_thread(struct replay *replay)
{
	replay->thread =
		find_or_add(replay->threads, replay->columns, sizeof(struct replayed_thread));
	replay->track = find_or_add(replay->tracks, replay->columns, sizeof(struct replayed_stack));
	if (replay->thread) {
		replay->thread->is_live = true;
		replay->thread->task.goroutine = (struct goroutine){ 0 };
	}
	return replay->thread && replay->track;
}

static bool end_task(struct replay *replay)
{
	struct replayed_thread *thread = g_steal_pointer(&replay->thread);

	if (!thread)
		return false;
	replay->calls.sink->task_end(replay->calls.sink, &thread->task);
	thread->task.overhead_ns = thread->ts_ns = 0;
	thread->task.waited = (struct waits){ 0 };
	thread->is_live = false;
	return true;
}

static bool define_function(struct replay *replay, GVariant *fact)
{
	const struct replay_options *options = replay->options;
	struct known *known = g_new(struct known, 1);

	known->fact = g_variant_ref(fact);
	known->function = facts_to_function(fact);
	known->function.index = options->first_index + replay->functions->len;
	known->is_chosen = !options->choose || options->choose(options->context, &known->function);
	g_ptr_array_add(replay->functions, known);
	return replay->functions->len <= MAX_FUNCTIONS;
}

static bool define_site(struct replay *replay, GVariant *fact)
{
	uint64_t function = 0, caller = 0, depth = 0;

	g_variant_lookup(fact, "function", "t", &function);
	g_variant_lookup(fact, "caller", "t", &caller);
	if (function >= replay->functions->len || caller > replay->sites->len)
		return false;
	struct heap_site site = facts_to_site(fact);

	site.function = &((struct known *)replay->functions->pdata[function])->function;
	site.caller = caller ? replay->sites->pdata[caller - 1] : NULL;
	/* As when live, a function that -e leaves out is shown only as a direct caller. */
	if (site.caller && !((const struct known *)site.caller->function)->is_chosen &&
	    !((const struct known *)site.function)->is_chosen)
		site.caller = site.caller->caller;
	for (const struct heap_site *at = &site; at; at = at->caller)
		depth++;
	g_ptr_array_add(replay->sites, (void *)heap_sites_keep(replay->kept_sites, site));
	return depth <= MAX_SITE_DEPTH;
}

static bool mark_partial(struct replay *replay, GVariant *fact)
{
	uint64_t number = 0;

	g_variant_lookup(fact, "function", "t", &number);
	if (number < replay->functions->len)
		((struct known *)replay->functions->pdata[number])->function.is_partial = true;
	return number < replay->functions->len;
}

static void pass_notice(struct replay *replay, GVariant *fact)
{
	g_autoptr(GArray) stack = g_array_new(false, false, sizeof(struct stack_frame));
	struct notice notice = facts_to_notice(fact, stack);

	if (notice.kind <= NOTICE_EXIT)
		replay->calls.sink->notice(replay->calls.sink, &replay->thread->task, &notice);
}

static const struct known *known_at(const struct replay *replay, uint64_t number)
{
	return number < replay->functions->len ? replay->functions->pdata[number] : NULL;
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
	if (callee->is_chosen)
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
	if (sample.depth)
		replay->calls.sink->sample(replay->calls.sink, &replay->thread->task, &sample);
	return true;
}

static bool pass_profile(struct replay *replay, enum fact kind, GVariant *fact)
{
	replay->is_refused = replay->options->needs_calls || !replay->calls.sink->sample;
	return !replay->is_refused && replay->thread &&
	       (kind == FACT_COUNT ? pass_count(replay, fact) : pass_sample(replay, fact));
}

static bool read_fact(struct replay *replay)
{
	struct span *events = replay->columns;
	uint64_t kind, size;

	if (!get(events, &kind) || !get(events, &size) ||
	    size > (size_t)(events->end - events->start))
		return false;
	events->start += size;
	if (kind > FACT_SAMPLE)
		return true;
	g_autoptr(GVariant) fact = facts_parse(events->start - size, size);

	if (!fact || (!replay->thread && (kind == FACT_TASK || kind == FACT_NOTICE)))
		return false;
	if (kind >= FACT_COUNT)
		return pass_profile(replay, kind, fact);
	if (kind == FACT_FUNCTION)
		return define_function(replay, fact);
	if (kind == FACT_SITE)
		return define_site(replay, fact);
	if (kind == FACT_PARTIAL)
		return mark_partial(replay, fact);
	if (kind == FACT_TASK)
		facts_to_task(fact, &replay->thread->task);
	else if (kind == FACT_NOTICE)
		pass_notice(replay, fact);
	else
		facts_to_stats(fact, &replay->stats, replay->omissions);
	replay->has_waits |= kind == FACT_TASK && replay->thread->task.has_waits;
	replay->has_ended = kind == FACT_STATS;
	return true;
}

static bool play_heap(struct replay *replay)
{
	struct span *events = replay->columns;
	uint64_t kind, space, addr, size, site, elapsed_ns;

	if (!get(events, &kind) || !get(events, &space) || !get(events, &addr) ||
	    !get(events, &size) || !get(events, &site) ||
	    !get(&replay->columns[COLUMN_TIMES], &elapsed_ns) || kind > HEAP_END ||
	    site > replay->sites->len)
		return false;
	replay->heap = (struct heap_event){ kind,
					    space,
					    replay->heap.ts_ns + elapsed_ns,
					    replay->heap.addr ^ addr,
					    size,
					    site ? replay->sites->pdata[site - 1] : NULL };
	if (replay->calls.sink->heap &&
	    (kind != HEAP_ALLOCATE ||
	     heap_sites_narrow(replay->kept_sites, &replay->calls, &replay->heap.site)))
		replay->calls.sink->heap(replay->calls.sink, &replay->heap);
	return true;
}

/* The entry or the end that it describes comes straight after it. */
static bool play_detail(struct replay *replay)
{
	struct span *events = replay->columns;
	uint64_t size, code;

	if (!replay->thread || !get(events, &size) ||
	    size > (size_t)(events->end - events->start) ||
	    !detail_is_valid((char *)events->start, size))
		return false;
	replay->thread->task.detail = (char *)events->start;
	events->start += size;
	bool is_good = get(events, &code) &&
		       (code <= CODE_LEAVE + HOW_CUT ? leave(replay, code - CODE_LEAVE)
			: code == CODE_OPEN ? get(events, &code) && enter(replay, code, true)
					    : enter(replay, code, false));

	replay->thread->task.detail = NULL;
	return is_good;
}

static bool play_waits(struct replay *replay)
{
	struct waits more;

	if (!replay->thread || !get(replay->columns, &more.blocked_ns) ||
	    !get(replay->columns, &more.runnable_ns))
		return false;
	waits_add(&replay->thread->task.waited, more);
	return true;
}

static bool play_goroutine(struct replay *replay)
{
	uint64_t slot, id, parent;

	if (!replay->thread || !get(replay->columns, &slot) || !get(replay->columns, &id) ||
	    !get(replay->columns, &parent) || slot >= STACK_MAX_SLOTS)
		return false;
	replay->thread->task.goroutine = (struct goroutine){ id, parent, .slot = slot };
	return true;
}

static bool play_spawn(struct replay *replay)
{
	uint64_t parent, child;

	if (!get(replay->columns, &parent) || !get(replay->columns, &child) ||
	    MAX(parent, child) >= STACK_MAX_SLOTS)
		return false;
	stack_pass_spawn(&replay->calls, parent, child);
	return true;
}

static bool play_rare(struct replay *replay, uint64_t code)
{
	switch (code) {
	case CODE_OPEN:
		return get(replay->columns, &code) && enter(replay, code, true);
	case CODE_GOROUTINE:
		return play_goroutine(replay);
	case CODE_SPAWN:
		return play_spawn(replay);
	case CODE_SWITCH:
		return switch_thread(replay);
	case CODE_OVERHEAD:
		return get(replay->columns, &replay->overhead_step);
	case CODE_DETAIL:
		return play_detail(replay);
	case CODE_HEAP:
		return play_heap(replay);
	case CODE_WAITS:
		return play_waits(replay);
	case CODE_TASK_END:
		return end_task(replay);
	default:
		return code == CODE_FACT && read_fact(replay);
	}
}

static bool play_chunk(struct replay *replay, GError **error)
{
	struct span *events = replay->columns;
	bool is_good = true;
	uint64_t code;

	while (is_good && events->start < events->end) {
		if (replay->has_ended || !get(events, &code))
			is_good = false;
		else if (code >= CODE_ENTER)
			is_good = enter(replay, code, false);
		else if (code <= CODE_LEAVE + HOW_CUT)
			is_good = leave(replay, code - CODE_LEAVE);
		else
			is_good = play_rare(replay, code);
	}
	if (replay->is_refused)
		return error_set(
			error,
			"it was recorded with --sample, which only counts calls, and %s needs to see each one",
			replay->options->needs_calls ?: "this");
	return is_good ||
	       error_set(error, "it is corrupt: an event makes no sense, or passes a limit");
}

static void end_tasks(struct replay *replay)
{
	struct sink *sink = replay->calls.sink;

	for (guint i = 0; i < replay->tracks->len; i++) {
		for (struct replayed_stack *track = replay->tracks->pdata[i]; track->stack.len;) {
			track->thread->is_live = true;
			pop(replay, track, track->thread, HOW_DETACH);
		}
	}
	for (guint i = 0; i < replay->threads->len; i++)
		if (((struct replayed_thread *)replay->threads->pdata[i])->is_live)
			sink->task_end(
				sink, &((struct replayed_thread *)replay->threads->pdata[i])->task);
}

static void finish(struct replay *replay, const char *gap)
{
	struct sink *sink = replay->calls.sink;

	end_tasks(replay);
	if (gap) {
		g_ptr_array_add(replay->omissions, g_strdup(gap));
		replay->stats.functions = MAX(replay->stats.functions, replay->functions->len);
		replay->stats.partial++;
	}
	stack_fill_stats(&replay->calls, &replay->stats);
	replay->stats.omissions = replay->omissions;
	sink->finish(sink, &replay->stats);
}

static void free_known(void *data)
{
	struct known *known = data;

	g_free(known->function.symbols);
	g_variant_unref(known->fact);
	g_free(known);
}

bool replay_run(FILE *file, const struct replay_options *options, struct replay_findings *found,
		GError **error)
{
	g_autoptr(GPtrArray) functions = g_ptr_array_new_with_free_func(free_known);
	g_autoptr(GPtrArray) threads = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GPtrArray) tracks = g_ptr_array_new_with_free_func((GDestroyNotify)stack_free);
	g_autoptr(GPtrArray) sites = g_ptr_array_new();
	g_autoptr(GPtrArray) omissions = g_ptr_array_new_with_free_func(g_free);
	struct replay replay = { .calls = options->calls,
				 .options = options,
				 .functions = functions,
				 .threads = threads,
				 .tracks = tracks,
				 .sites = sites,
				 .kept_sites = heap_sites_new(),
				 .omissions = omissions };
	struct chunks *chunks = chunks_new();
	bool has_reader = true;

	while (has_reader && !replay.has_ended &&
	       chunks_read(chunks, file, replay.columns, error) && play_chunk(&replay, error)) {
		has_reader = replay.calls.sink->tick(replay.calls.sink, 0);
		if (options->on_progress)
			options->on_progress(options->context, stack_count(&replay.calls), false);
	}
	if (options->on_progress)
		options->on_progress(options->context, stack_count(&replay.calls), true);
	chunks_free(chunks);
	if (!*error && replay.has_ended && getc(file) != EOF)
		error_set(error, "it is corrupt: something follows its end");
	*found = (struct replay_findings){ !*error && has_reader && !replay.has_ended,
					   replay.has_waits };
	if (replay.is_refused)
		end_tasks(&replay);
	else
		finish(&replay,
		       *error ? "the trace file is corrupt, and was read up to the damage"
		       : found->is_cut
			       ? "the trace file was cut short, so the later calls are missing"
			       : NULL);
	heap_sites_free(replay.kept_sites);
	stack_clear_calls(&replay.calls);
	return !*error;
}
