#include "tracer/trace/file/writer.h"

#include <string.h>

#include "tracer/trace/detail.h"
#include "tracer/trace/file/checkpoints.h"
#include "tracer/trace/file/codes.h"
#include "tracer/trace/file/facts.h"
#include "tracer/trace/pair/burst.h"

enum {
	CHUNK_SIZE = 256 << 10,
	/* More than any one hook writes, its facts aside, or a burst after its last entry. */
	SLACK = 32 * BURST_DEPTH,
	/* The most that a crash of ctrace's can lose. */
	FLUSH_INTERVAL_NS = 500000000,
};

/* Numbers that are used again, so that a reader's tables stay small. */
struct numbers {
	GArray *spare;
	uint32_t next;
};

struct definition {
	enum fact kind;
	GVariant *fact;
};

struct writer {
	struct sink sink;
	struct span columns[COLUMN_COUNT];
	const struct task *task; /* these four are as the reader will have them */
	uintptr_t stack;
	uint64_t overhead_step;
	uint64_t goroutine;
	GArray *function_codes; /* uint32_t, by index; 0 until it is defined */
	GPtrArray *functions; /* by number */
	GArray *site_numbers; /* uint32_t, by index */
	uint32_t site_count;
	struct heap_event heap; /* the latest */
	struct numbers tasks;
	struct numbers stacks;
	uint64_t flushed_ns;
	struct checkpoints checkpoints;
	GArray *definitions; /* for the index */
	struct chunks *chunks;
	struct output *output;
};

static uint32_t take_number(struct numbers *numbers)
{
	if (!numbers->spare->len)
		return numbers->next++;
	uint32_t number = g_array_index(numbers->spare, uint32_t, numbers->spare->len - 1);

	g_array_set_size(numbers->spare, numbers->spare->len - 1);
	return number;
}

static void flush(struct writer *writer)
{
	writer->checkpoints.stretch.size += writer->columns->end - writer->columns->start;
	if (writer->columns->end != writer->columns->start)
		chunks_write(writer->chunks, writer->output, writer->columns);
	for (int i = 0; i < COLUMN_COUNT; i++)
		writer->columns[i].end = writer->columns[i].start;
}

static inline bool is_full(const struct writer *writer)
{
	const struct span *events = writer->columns, *times = &writer->columns[COLUMN_TIMES];

	return (events->end - events->start) + (times->end - times->start) >= CHUNK_SIZE;
}

static void flush_if_full(struct writer *writer)
{
	if (is_full(writer))
		flush(writer);
}

static void put_bytes(struct span *events, const void *bytes, size_t size)
{
	size_t used = events->end - events->start;

	if (used + size > CHUNK_SIZE) {
		events->start = g_realloc(events->start, used + size + SLACK);
		events->end = events->start + used;
	}
	put(events, size);
	memcpy(events->end, bytes, size);
	events->end += size;
}

static void put_raw_fact(struct writer *writer, enum fact kind, const void *bytes, size_t size)
{
	put(writer->columns, CODE_FACT);
	put(writer->columns, kind);
	put_bytes(writer->columns, bytes ?: "", size);
	flush_if_full(writer);
}

static void put_fact(struct writer *writer, enum fact kind, GVariant *floating)
{
	g_autoptr(GVariant) fact = g_variant_ref_sink(floating);

	put_raw_fact(writer, kind, g_variant_get_data(fact), g_variant_get_size(fact));
}

static void define(struct writer *writer, enum fact kind, GVariant *floating)
{
	struct definition definition = { kind, g_variant_ref_sink(floating) };

	g_array_append_val(writer->definitions, definition);
	put_fact(writer, kind, definition.fact);
}

/* For when no event is half written. A checkpoint has a chunk to itself, to be quick to read. */
static void end_event(struct writer *writer)
{
	flush_if_full(writer);
	if (!checkpoints_are_due(&writer->checkpoints))
		return;
	flush(writer);
	g_autoptr(GByteArray) bytes =
		checkpoints_take(&writer->checkpoints, chunks_next_offset(writer->chunks),
				 writer->overhead_step, &writer->heap);

	if (bytes)
		put_raw_fact(writer, FACT_CHECKPOINT, bytes->data, bytes->len);
	flush(writer);
	writer->task = NULL;
}

/* Makes the task and the stack current, and writes the task's name if it has changed. */
static G_GNUC_NO_INLINE void put_switch(struct writer *writer, struct task *task, uintptr_t stack)
{
	struct written_thread *thread = task->view;
	bool is_new = !thread;

	if (is_new) {
		thread = task->view = g_new0(struct written_thread, 1);
		thread->number = take_number(&writer->tasks);
		g_ptr_array_set_size(writer->checkpoints.threads, (int)writer->tasks.next);
		writer->checkpoints.threads->pdata[thread->number] = thread;
		writer->checkpoints.epoch_ns = task->epoch_ns;
	}
	g_array_set_size(writer->checkpoints.stacks,
			 MAX(writer->checkpoints.stacks->len, stack + 1));
	writer->task = task;
	writer->stack = stack;
	writer->goroutine = 0;
	put(writer->columns, CODE_SWITCH);
	put(writer->columns, thread->number);
	put(writer->columns, stack);
	if (is_new || memcmp(thread->name, task->name, sizeof(thread->name)) != 0) {
		g_clear_pointer(&thread->fact, g_variant_unref);
		put_fact(writer, FACT_TASK, thread->fact = g_variant_ref_sink(facts_of_task(task)));
	}
	memcpy(thread->name, task->name, sizeof(thread->name));
}

static inline void put_overhead(struct writer *writer, const struct task *task)
{
	struct written_thread *thread = task->view;
	uint64_t step = task->overhead_ns - thread->overhead_ns;

	thread->overhead_ns = task->overhead_ns;
	if (step == writer->overhead_step)
		return;
	writer->overhead_step = step;
	put(writer->columns, CODE_OVERHEAD);
	put(writer->columns, step);
}

static inline void put_time(struct writer *writer, struct written_thread *thread, uint64_t ts_ns)
{
	uint64_t elapsed_ns = ts_ns - thread->ts_ns;

	thread->ts_ns = ts_ns;
	checkpoints_note_time(&writer->checkpoints, ts_ns);
	put(&writer->columns[COLUMN_TIMES], elapsed_ns);
}

static void put_waits(struct writer *writer, const struct task *task)
{
	struct written_thread *thread = task->view;

	if (waits_sum(task->waited) == waits_sum(thread->waited))
		return;
	put(writer->columns, CODE_WAITS);
	put(writer->columns, task->waited.blocked_ns - thread->waited.blocked_ns);
	put(writer->columns, task->waited.runnable_ns - thread->waited.runnable_ns);
	thread->waited = task->waited;
}

static void put_goroutine(struct writer *writer, const struct task *task)
{
	if (task->goroutine.id == writer->goroutine)
		return;
	writer->goroutine = task->goroutine.id;
	put(writer->columns, CODE_GOROUTINE);
	put(writer->columns, task->goroutine.slot);
	put(writer->columns, task->goroutine.id);
	put(writer->columns, task->goroutine.parent);
}

/* All that comes before an event's own code. */
static void put_event_prefix(struct writer *writer, struct task *task, uintptr_t stack,
			     uint64_t ts_ns)
{
	if (task != writer->task || stack != writer->stack)
		put_switch(writer, task, stack);
	put_overhead(writer, task);
	put_waits(writer, task);
	put_goroutine(writer, task);
	if (task->detail) {
		put(writer->columns, CODE_DETAIL);
		put_bytes(writer->columns, task->detail, detail_size(task->detail));
	}
	put_time(writer, task->view, ts_ns);
}

/* 0 until the function has been defined. */
static inline uint32_t known_code(const struct writer *writer, const struct function *function)
{
	return function->index < writer->function_codes->len
		       ? g_array_index(writer->function_codes, uint32_t, function->index)
		       : 0;
}

static inline uint32_t code_of(struct writer *writer, const struct function *function)
{
	uint32_t code = known_code(writer, function);

	if (code)
		return code;
	if (function->index >= writer->function_codes->len)
		g_array_set_size(writer->function_codes, function->index + 1);
	code = CODE_ENTER + writer->functions->len;
	g_array_index(writer->function_codes, uint32_t, function->index) = code;
	g_ptr_array_add(writer->functions, (void *)function);
	define(writer, FACT_FUNCTION, facts_of_function(function));
	return code;
}

static inline void note_call(struct writer *writer, uint32_t code, uint64_t ts_ns)
{
	struct written_stack *stack = checkpoints_stack(&writer->checkpoints, writer->stack);

	stack->thread = ((const struct written_thread *)writer->task->view)->number;
	if (code >= CODE_ENTER)
		checkpoints_push(stack, code - CODE_ENTER, ts_ns);
	else
		stack->len--;
}

/* That of an entry or an end. */
static inline void put_code(struct writer *writer, uint32_t code, uint64_t ts_ns)
{
	put(writer->columns, code);
	note_call(writer, code, ts_ns);
}

/* Nearly every event is only a few numbers, which are written inline. */
G_ALWAYS_INLINE static inline bool try_plain(struct writer *writer, const struct task *task,
					     uintptr_t stack, uint64_t ts_ns, uint32_t code)
{
	if (G_UNLIKELY(task != writer->task || stack != writer->stack || task->detail ||
		       task->has_waits || task->goroutine.id != writer->goroutine ||
		       is_full(writer)))
		return false;
	put_overhead(writer, task);
	put_time(writer, task->view, ts_ns);
	put_code(writer, code, ts_ns);
	return true;
}

static G_GNUC_NO_INLINE void put_enter(struct writer *writer, struct task *task, struct call *call,
				       const struct call *parent)
{
	uint32_t code = code_of(writer, call->function);

	call->view = parent ? parent->view : take_number(&writer->stacks);
	put_event_prefix(writer, task, call->view, call->start_ns);
	if (call->was_open)
		put(writer->columns, CODE_OPEN);
	checkpoints_stack(&writer->checkpoints, call->view)->goroutine = task->goroutine;
	put_code(writer, code, call->start_ns);
	end_event(writer);
}

static void writer_enter(struct sink *sink, struct task *task, struct call *call,
			 const struct call *parent)
{
	struct writer *writer = (struct writer *)sink;
	uint32_t code = known_code(writer, call->function);

	if (G_LIKELY(code && parent && !call->was_open)) {
		call->view = parent->view;
		if (try_plain(writer, task, call->view, call->start_ns, code))
			return;
	}
	put_enter(writer, task, call, parent);
}

static G_GNUC_NO_INLINE void put_leave(struct writer *writer, struct task *task,
				       const struct call *call, uint64_t end_ns, enum how how)
{
	uint32_t stack = call->view;

	put_event_prefix(writer, task, stack, end_ns);
	put_code(writer, CODE_LEAVE + how, end_ns);
	if (!call->depth)
		g_array_append_val(writer->stacks.spare, stack);
	end_event(writer);
}

static void writer_leave(struct sink *sink, struct task *task, const struct call *call,
			 uint64_t end_ns, enum how how)
{
	struct writer *writer = (struct writer *)sink;

	if (G_UNLIKELY(!call->depth) ||
	    !try_plain(writer, task, call->view, end_ns, CODE_LEAVE + how))
		put_leave(writer, task, call, end_ns, how);
}

/* A copy of what an event changes, which can stay in registers. */
struct pen {
	struct span columns[COLUMN_COUNT];
	uintptr_t most_ends; /* their sum, when the chunk is full */
	uint64_t ts_ns;
	uint64_t overhead_ns;
	uint64_t overhead_step;
	struct burst *burst;
	const uint32_t *codes;
	uint32_t code_count;
};

G_ALWAYS_INLINE static inline void pen_put(struct pen *pen, struct burst_moment at, uint32_t code)
{
	uint64_t ts_ns =
		at.overhead_ns == pen->overhead_ns
			? pen->ts_ns
			: pairing_next_time(pen->ts_ns, burst_time_of(pen->burst, at.ticks));

	if (G_UNLIKELY(at.overhead_ns - pen->overhead_ns != pen->overhead_step)) {
		pen->overhead_step = at.overhead_ns - pen->overhead_ns;
		put(pen->columns, CODE_OVERHEAD);
		put(pen->columns, pen->overhead_step);
	}
	put(&pen->columns[COLUMN_TIMES], ts_ns - pen->ts_ns);
	put(pen->columns, code);
	pen->overhead_ns = at.overhead_ns;
	pen->ts_ns = ts_ns;
}

G_ALWAYS_INLINE static inline bool pen_open(void *context, struct burst_frame *frame)
{
	struct pen *pen = context;
	uint32_t index = frame->routine->index;
	uint32_t code = index < pen->code_count ? pen->codes[index] : 0;

	if (G_UNLIKELY(!code || (uintptr_t)pen->columns[COLUMN_EVENTS].end +
						(uintptr_t)pen->columns[COLUMN_TIMES].end >=
					pen->most_ends))
		return false;
	frame->view = frame[-1].view;
	pen_put(pen, frame->start, code);
	return true;
}

G_ALWAYS_INLINE static inline void pen_close(void *context, struct burst_frame *frame,
					     struct burst_moment end)
{
	struct pen *pen = context;

	burst_count(pen->burst, frame, end);
	pen_put(pen, end, CODE_LEAVE + HOW_RETURN);
}

static void writer_burst(struct sink *sink, struct burst *burst)
{
	struct writer *writer = (struct writer *)sink;
	struct task *task = burst->pairing->task;
	const struct frame *top = stack_top(burst->pairing->stack);

	/* A root takes a number for its stack. */
	if (!top || !burst->rate || task->detail) {
		burst_pair_plainly(burst);
		return;
	}
	if (task != writer->task || top->call.view != writer->stack)
		put_switch(writer, task, top->call.view);
	put_goroutine(writer, task);
	flush_if_full(writer);
	struct written_thread *thread = task->view;
	struct span *events = writer->columns, *times = &writer->columns[COLUMN_TIMES];
	struct pen pen = { .columns = { *events, *times },
			   .most_ends =
				   (uintptr_t)events->start + (uintptr_t)times->start + CHUNK_SIZE,
			   .ts_ns = thread->ts_ns,
			   .overhead_ns = thread->overhead_ns,
			   .overhead_step = writer->overhead_step,
			   .burst = burst,
			   .codes = (const uint32_t *)writer->function_codes->data,
			   .code_count = writer->function_codes->len };
	struct span first = { times->end, times->end + NUMBERS_LONGEST };
	uint32_t depth = burst->pairing->stack->len;
	uint64_t elapsed_ns;

	burst_begin(burst);
	burst_end(burst, burst_run(burst, (struct burst_hooks){ pen_open, pen_close }, &pen));
	if (times->end != pen.columns[COLUMN_TIMES].end && get(&first, &elapsed_ns)) {
		checkpoints_note_time(&writer->checkpoints, thread->ts_ns + elapsed_ns);
		checkpoints_note_time(&writer->checkpoints, pen.ts_ns);
	}
	for (const struct stack *stack = burst->pairing->stack; depth < stack->len; depth++)
		note_call(writer, known_code(writer, stack->frames[depth].call.function),
			  stack->frames[depth].call.start_ns);
	events->end = pen.columns[COLUMN_EVENTS].end;
	times->end = pen.columns[COLUMN_TIMES].end;
	thread->ts_ns = pen.ts_ns;
	thread->overhead_ns = pen.overhead_ns;
	writer->overhead_step = pen.overhead_step;
	burst->pairing->now_ns = MAX(burst->pairing->now_ns, pen.ts_ns);
	end_event(writer);
}

static void writer_notice(struct sink *sink, struct task *task, const struct notice *notice)
{
	struct writer *writer = (struct writer *)sink;

	put_switch(writer, task, writer->stack);
	checkpoints_note_time(&writer->checkpoints, notice->ts_ns);
	put_fact(writer, FACT_NOTICE, facts_of_notice(notice));
}

/* From 1, or 0 for none. */
static uint32_t number_of_site(struct writer *writer, const struct heap_site *site)
{
	if (!site)
		return 0;
	if (site->index >= writer->site_numbers->len)
		g_array_set_size(writer->site_numbers, site->index + 1);
	if (!g_array_index(writer->site_numbers, uint32_t, site->index)) {
		uint64_t caller = number_of_site(writer, site->caller);
		uint64_t function = code_of(writer, site->function) - CODE_ENTER;

		define(writer, FACT_SITE, facts_of_site(site, function, caller));
		g_array_index(writer->site_numbers, uint32_t, site->index) = ++writer->site_count;
	}
	return g_array_index(writer->site_numbers, uint32_t, site->index);
}

static void writer_heap(struct sink *sink, const struct heap_event *event)
{
	struct writer *writer = (struct writer *)sink;
	uint64_t operands[] = { CODE_HEAP,    event->kind,
				event->space, event->addr ^ writer->heap.addr,
				event->size,  number_of_site(writer, event->site) };

	for (size_t i = 0; i < G_N_ELEMENTS(operands); i++)
		put(writer->columns, operands[i]);
	put(&writer->columns[COLUMN_TIMES], event->ts_ns - writer->heap.ts_ns);
	writer->heap = *event;
	checkpoints_note_time(&writer->checkpoints, event->ts_ns);
	end_event(writer);
}

static void writer_count(struct sink *sink, struct task *task, const struct function *caller,
			 const struct function *callee, uint64_t calls)
{
	struct writer *writer = (struct writer *)sink;
	uint64_t from = caller ? code_of(writer, caller) - CODE_ENTER + 1 : 0;
	uint64_t to = code_of(writer, callee) - CODE_ENTER;

	put_switch(writer, task, writer->stack);
	put_fact(writer, FACT_COUNT, facts_of_count(from, to, calls));
}

static void writer_sample(struct sink *sink, struct task *task, const struct sample *sample)
{
	struct writer *writer = (struct writer *)sink;
	struct written_frame *frames = g_new(struct written_frame, sample->depth);

	for (uint32_t i = 0; i < sample->depth; i++)
		frames[i] = (struct written_frame){ code_of(writer, sample->frames[i].function) -
							    CODE_ENTER,
						    sample->frames[i].has_hidden_caller };
	put_switch(writer, task, writer->stack);
	put_fact(writer, FACT_SAMPLE, facts_of_sample(sample, frames));
	g_free(frames);
}

static void writer_tally(struct sink *sink, const struct tally *tally)
{
	struct writer *writer = (struct writer *)sink;

	put_fact(writer, FACT_TALLY,
		 facts_of_tally(tally, code_of(writer, tally->function) - CODE_ENTER));
}

static void writer_spawn(struct sink *sink, uint32_t parent, uint32_t child)
{
	struct writer *writer = (struct writer *)sink;

	put(writer->columns, CODE_SPAWN);
	put(writer->columns, parent);
	put(writer->columns, child);
	flush_if_full(writer);
}

static void writer_task_end(struct sink *sink, struct task *task)
{
	struct writer *writer = (struct writer *)sink;

	if (!task->view)
		return;
	put_switch(writer, task, writer->stack);
	put(writer->columns, CODE_TASK_END);
	struct written_thread *thread = task->view;

	g_array_append_val(writer->tasks.spare, thread->number);
	writer->checkpoints.threads->pdata[thread->number] = NULL;
	g_variant_unref(thread->fact);
	g_clear_pointer(&task->view, g_free);
	writer->task = NULL;
	flush_if_full(writer);
}

static bool writer_tick(struct sink *sink, uint64_t now_ns)
{
	struct writer *writer = (struct writer *)sink;

	if (now_ns - writer->flushed_ns >= FLUSH_INTERVAL_NS) {
		writer->flushed_ns = now_ns;
		flush(writer);
		end_event(writer);
	}
	if (output_is_congested(writer->output))
		output_abandon(writer->output);
	return output_flush(writer->output);
}

static void writer_finish(struct sink *sink, const struct stats *stats)
{
	struct writer *writer = (struct writer *)sink;

	for (guint i = 0; i < writer->functions->len; i++)
		if (((const struct function *)writer->functions->pdata[i])->is_partial)
			define(writer, FACT_PARTIAL,
			       g_variant_new_parsed("{'function': <%t>}", (uint64_t)i));
	define(writer, FACT_STATS, facts_of_stats(stats));
	flush(writer);
	uint64_t index_at = chunks_next_offset(writer->chunks);
	g_autoptr(GByteArray) index = checkpoints_index(&writer->checkpoints);

	for (guint i = 0; i < writer->definitions->len; i++) {
		const struct definition *definition =
			&g_array_index(writer->definitions, struct definition, i);

		put_fact(writer, definition->kind, definition->fact);
	}
	put_raw_fact(writer, FACT_INDEX, index->data, index->len);
	flush(writer);
	chunks_write_trailer(writer->output, index_at);
}

static void writer_free(struct sink *sink)
{
	struct writer *writer = (struct writer *)sink;

	for (int i = 0; i < COLUMN_COUNT; i++)
		g_free(writer->columns[i].start);
	g_array_unref(writer->function_codes);
	g_array_unref(writer->site_numbers);
	g_ptr_array_unref(writer->functions);
	g_array_unref(writer->tasks.spare);
	g_array_unref(writer->stacks.spare);
	for (guint i = 0; i < writer->definitions->len; i++)
		g_variant_unref(g_array_index(writer->definitions, struct definition, i).fact);
	g_array_unref(writer->definitions);
	checkpoints_clear(&writer->checkpoints);
	chunks_free(writer->chunks);
	g_free(writer);
}

struct sink *writer_new(struct output *output, bool keeps_calls)
{
	struct writer *writer = g_new(struct writer, 1);

	*writer = (struct writer){
		.sink = { .enter = keeps_calls ? writer_enter : NULL,
			  .leave = keeps_calls ? writer_leave : NULL,
			  .burst = keeps_calls ? writer_burst : NULL,
			  .notice = writer_notice,
			  .heap = writer_heap,
			  .count = writer_count,
			  .sample = writer_sample,
			  .tally = writer_tally,
			  .spawn = writer_spawn,
			  .task_end = writer_task_end,
			  .tick = writer_tick,
			  .finish = writer_finish,
			  .free = writer_free,
			  .ignores_recursion = true },
		.function_codes = g_array_new(false, true, sizeof(uint32_t)),
		.functions = g_ptr_array_new(),
		.site_numbers = g_array_new(false, true, sizeof(uint32_t)),
		.tasks.spare = g_array_new(false, false, sizeof(uint32_t)),
		.stacks.spare = g_array_new(false, false, sizeof(uint32_t)),
		.definitions = g_array_new(false, false, sizeof(struct definition)),
		.chunks = chunks_new(),
		.output = output,
	};
	checkpoints_init(&writer->checkpoints, chunks_next_offset(writer->chunks));
	for (int i = 0; i < COLUMN_COUNT; i++)
		writer->columns[i].start = writer->columns[i].end = g_malloc(CHUNK_SIZE + SLACK);
	return &writer->sink;
}
