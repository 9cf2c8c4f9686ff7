#include "tracer/trace/file/replay.h"

#include "tracer/base/error.h"
#include "tracer/trace/detail.h"
#include "tracer/trace/file/codes.h"
#include "tracer/trace/file/replay_facts.h"
#include "tracer/trace/file/window.h"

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
	const GPtrArray *functions = replay->recording->functions;

	if (code - CODE_ENTER >= functions->len || !advance(replay) ||
	    ++replay->open_calls > MAX_OPEN_CALLS)
		return false;
	replay->track->thread = replay->thread;
	if (G_UNLIKELY(replay->has_window))
		window_enter(replay, functions->pdata[code - CODE_ENTER], was_open);
	else
		replay_push(replay, replay->track, functions->pdata[code - CODE_ENTER],
			    replay->thread->ts_ns, was_open);
	return true;
}

static inline bool leave(struct replay *replay, enum how how)
{
	if (!advance(replay))
		return false;
	replay->open_calls--;
	return G_UNLIKELY(replay->has_window) ? window_leave(replay, how)
					      : replay_pop(replay, replay->track, replay->thread,
							   replay->thread->ts_ns, how);
}

static bool switch_thread(struct replay *replay)
{
	replay->thread = replay_find_or_add(replay->threads, replay->columns,
					    sizeof(struct replayed_thread));
	replay->track =
		replay_find_or_add(replay->tracks, replay->columns, sizeof(struct replayed_stack));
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

static bool play_heap(struct replay *replay)
{
	struct span *events = replay->columns;
	uint64_t kind, space, addr, size, site, elapsed_ns;

	if (!get(events, &kind) || !get(events, &space) || !get(events, &addr) ||
	    !get(events, &size) || !get(events, &site) ||
	    !get(&replay->columns[COLUMN_TIMES], &elapsed_ns) || kind > HEAP_UNREACHABLE ||
	    site > replay->recording->sites->len)
		return false;
	replay->heap =
		(struct heap_event){ kind,
				     space,
				     replay->heap.ts_ns + elapsed_ns,
				     replay->heap.addr ^ addr,
				     size,
				     site ? replay->recording->sites->pdata[site - 1] : NULL };
	if (window_holds(replay, replay->heap.ts_ns) && replay->calls.sink->heap &&
	    ((kind != HEAP_ALLOCATE && kind != HEAP_MAP) ||
	     heap_sites_narrow(replay->recording->kept_sites, &replay->calls, &replay->heap.site)))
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
		return code == CODE_FACT && replay_facts_read(replay);
	}
}

static bool play_chunk(struct replay *replay, GError **error)
{
	struct span *events = replay->columns;
	bool is_good = true;
	uint64_t code;

	while (is_good && events->start < events->end) {
		if (!get(events, &code) ||
		    ((replay->has_ended || !replay->calls.sink) && code != CODE_FACT))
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

static void free_known(void *data)
{
	struct known *known = data;

	g_free(known->function.symbols);
	g_variant_unref(known->fact);
	g_free(known);
}

static void free_track(void *data)
{
	struct replayed_stack *track = data;

	g_clear_pointer(&track->early, g_array_unref);
	stack_free(&track->stack);
}

static struct recording *new_recording(void)
{
	struct recording recording = { g_ptr_array_new_with_free_func(free_known),
				       g_ptr_array_new(), heap_sites_new(),
				       .omissions = g_ptr_array_new_with_free_func(g_free) };

	return g_memdup2(&recording, sizeof(recording));
}

void replay_close(struct recording *recording)
{
	if (!recording)
		return;
	g_ptr_array_unref(recording->functions);
	g_ptr_array_unref(recording->sites);
	heap_sites_free(recording->kept_sites);
	g_ptr_array_unref(recording->omissions);
	g_clear_pointer(&recording->stretches, g_array_unref);
	g_free(recording);
}

static struct replay begin(struct recording *recording, const struct replay_options *options)
{
	return (struct replay){ .calls = options->calls,
				.options = options,
				.recording = recording,
				.threads = g_ptr_array_new_with_free_func(g_free),
				.tracks = g_ptr_array_new_with_free_func(free_track),
				.has_window = options->from.kind || options->to.kind };
}

static void clear(struct replay *replay)
{
	g_ptr_array_unref(replay->threads);
	g_ptr_array_unref(replay->tracks);
	stack_clear_calls(&replay->calls);
}

static bool choose_none(void *context G_GNUC_UNUSED, struct function *function G_GNUC_UNUSED)
{
	return false;
}

struct recording *replay_open(FILE *file, const struct replay_options *options)
{
	struct replay replay =
		begin(new_recording(), &(struct replay_options){ .choose = choose_none });
	struct recording *recording = replay.recording;
	struct chunks *chunks = chunks_new();
	g_autoptr(GError) ignored = NULL;
	off_t at = ftello(file);

	for (bool is_good = chunks_find_index(file); is_good && !recording->stretches;)
		is_good = chunks_read(chunks, file, replay.columns, &ignored) &&
			  play_chunk(&replay, &ignored);
	if (at >= 0)
		fseeko(file, at, SEEK_SET);
	chunks_free(chunks);
	clear(&replay);
	if (!recording->stretches)
		g_clear_pointer(&recording, replay_close);
	for (guint i = 0; recording && i < recording->functions->len; i++) {
		struct known *known = recording->functions->pdata[i];

		known->function.index += options->first_index;
		known->is_chosen =
			!options->choose || options->choose(options->context, &known->function);
	}
	return recording;
}

const struct function *replay_function(const struct recording *recording, guint number)
{
	return &((const struct known *)recording->functions->pdata[number])->function;
}

static void end_tasks(struct replay *replay)
{
	struct sink *sink = replay->calls.sink;

	for (guint i = 0; i < replay->tracks->len; i++)
		window_close(replay, replay->tracks->pdata[i]);
	for (guint i = 0; i < replay->threads->len; i++)
		if (((struct replayed_thread *)replay->threads->pdata[i])->is_live)
			sink->task_end(
				sink, &((struct replayed_thread *)replay->threads->pdata[i])->task);
}

static void finish(struct replay *replay, const char *gap)
{
	const struct recording *recording = replay->recording;
	g_autoptr(GPtrArray) omissions = g_ptr_array_new();
	struct stats stats = recording->stats;

	end_tasks(replay);
	g_ptr_array_extend(omissions, recording->omissions, NULL, NULL);
	if (gap) {
		g_ptr_array_add(omissions, (char *)gap);
		stats.functions = MAX(stats.functions, recording->functions->len);
		stats.partial++;
	}
	bool has_tids = replay->options->tids && replay->options->tids->len;

	/* Loops are known only for the whole run, and allocations not by thread. */
	if (has_tids || replay->calls.needs_focus || replay->options->from.kind ||
	    replay->options->to.kind)
		stats.counted &= ~(COUNTED_LOOPS | (has_tids ? COUNTED_ALLOCATIONS : 0));
	stack_fill_stats(&replay->calls, &stats);
	stats.omissions = omissions;
	replay->calls.sink->finish(replay->calls.sink, &stats);
}

/* Up to `end`, which may be 0 for the file's. False if the sink wants no more. */
static bool play_chunks(struct replay *replay, struct chunks *chunks, FILE *file, off_t end,
			GError **error)
{
	const struct replay_options *options = replay->options;
	bool has_reader = true;

	while (has_reader && !replay->has_ended && (!end || ftello(file) < end) &&
	       chunks_read(chunks, file, replay->columns, error) && play_chunk(replay, error)) {
		has_reader = replay->calls.sink->tick(replay->calls.sink, 0);
		if (options->on_progress)
			options->on_progress(options->context, stack_count(&replay->calls), false);
	}
	if (options->on_progress)
		options->on_progress(options->context, stack_count(&replay->calls), true);
	return has_reader;
}

/* An index that was cut short has lost nothing. */
static void check_end(struct replay *replay, struct chunks *chunks, FILE *file, GError **error)
{
	g_autoptr(GError) damage = NULL;
	bool has_index = ungetc(getc(file), file) != EOF, has_chunk = false;

	while (has_index && !replay->has_passed_index &&
	       chunks_read(chunks, file, replay->columns, &damage) && play_chunk(replay, &damage))
		has_chunk = true;
	if (damage || (has_index && !has_chunk && !replay->expects_index) ||
	    (replay->has_passed_index && !chunks_skip_trailer(file)))
		error_set(error,
			  "it is corrupt: something follows its end, or its index is damaged");
}

static bool conclude(struct replay *replay, bool is_cut, struct replay_findings *found,
		     GError **error)
{
	const GArray *tids = replay->options->tids;

	if (replay->lacks_time_of_day && !*error)
		error_set(error,
			  "it is too old to have the time of day; give a time since its start");
	*found = (struct replay_findings){ !*error && is_cut, replay->has_waits,
					   tids && tids->len && !replay->has_wanted_thread,
					   replay->has_window &&
						   replay->latest_ns < replay->from_ns };
	if (replay->is_refused || replay->lacks_time_of_day)
		end_tasks(replay);
	else
		finish(replay,
		       *error	? "the trace file is corrupt, and was read up to the damage"
		       : is_cut ? "the trace file was cut short, so the later calls are missing"
				: NULL);
	clear(replay);
	return !*error;
}

bool replay_part(struct recording *recording, FILE *file, const struct replay_options *options,
		 struct replay_part part, struct replay_findings *found, GError **error)
{
	struct replay replay = begin(recording, options);
	const struct stretch *all = (const struct stretch *)recording->stretches->data;
	struct chunks *chunks = chunks_new();

	window_settle(&replay, recording->start_ns, recording->epoch_ns);
	if (!part.end)
		window_find_stretches(&replay, &part.first, &part.end);
	off_t end = part.end < recording->stretches->len ? (off_t)all[part.end].offset : 0;

	replay.has_window = true;
	replay.wants_checkpoint = part.first;
	/* What comes later is not read, and the calls that it would close were open all along. */
	replay.latest_ns = end || part.is_glimpse ? replay.to_ns : 0;
	if (fseeko(file, (off_t)all[part.first].offset, SEEK_SET))
		error_set(error, "it is corrupt: its index is damaged");
	else if (!part.is_glimpse || part.first)
		play_chunks(&replay, chunks, file,
			    part.is_glimpse ? (off_t)all[part.first].offset + 1 : end, error);
	chunks_free(chunks);
	return conclude(&replay, false, found, error);
}

bool replay_run(FILE *file, const struct replay_options *options, struct replay_findings *found,
		GError **error)
{
	struct recording *recording =
		options->from.kind || options->to.kind ? replay_open(file, options) : NULL;
	bool is_read;

	if (recording) {
		is_read = replay_part(recording, file, options, (struct replay_part){ 0 }, found,
				      error);
	} else {
		struct replay replay = begin(recording = new_recording(), options);
		struct chunks *chunks = chunks_new();
		bool has_reader = play_chunks(&replay, chunks, file, 0, error);

		if (!*error && replay.has_ended)
			check_end(&replay, chunks, file, error);
		chunks_free(chunks);
		is_read = conclude(&replay, has_reader && !replay.has_ended, found, error);
	}
	replay_close(recording);
	return is_read;
}
