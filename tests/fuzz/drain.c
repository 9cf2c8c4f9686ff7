/*
 * Takes bytes as what a target wrote into the rings of two threads, and drains them. Whatever they
 * are, each call must open and close once, and a thread's times must not fall.
 */
#include "tracer/events/drain.h"
#include "tracer/trace/pair/burst.h"

enum {
	RING_SIZE = 64 * SLOT_SIZE,
	THREADS = 2,
	ROUTINES = 4,
	ROUTINE_SIZE = 0x100,
	SIGNAL_STACK = 0x8000,
	SIGNAL_STACK_SIZE = 0x1000,
};

enum action {
	ACTION_RECORD, /* whole, from the input */
	ACTION_SMALL_RECORD, /* from few bytes, so that addresses often match */
	ACTION_HEADER,
	ACTION_DRAIN,
	ACTION_COUNT,
};

struct input {
	const uint8_t *bytes;
	size_t left;
};

struct checker {
	struct sink sink;
	GHashTable *open; /* ids */
	uint64_t latest_ns[THREADS];
};

/* One made-up module, since draining reads no code. */
struct program {
	struct survey survey;
	struct image image;
	struct module module;
	struct routine routines[ROUTINES];
	struct function functions[ROUTINES];
	struct probe probes[ROUTINES];
	struct loaded_module loaded;
	struct loaded_modules modules;
	struct injected injected;
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void take(struct input *input, void *into, size_t size)
{
	size = MIN(size, input->left);
	memcpy(into, input->bytes, size);
	input->bytes += size;
	input->left -= size;
}

static void check_time(struct checker *checker, const struct task *task, uint64_t ts_ns)
{
	g_assert(ts_ns >= checker->latest_ns[task->tid]);
	checker->latest_ns[task->tid] = ts_ns;
}

static void check_enter(struct sink *sink, struct task *task, struct call *call,
			const struct call *parent)
{
	struct checker *checker = (struct checker *)sink;
	bool is_new = g_hash_table_add(checker->open, GSIZE_TO_POINTER(call->id));

	g_assert(is_new);
	g_assert(call->depth == (parent ? parent->depth + 1 : 0));
	g_assert(!parent || g_hash_table_contains(checker->open, GSIZE_TO_POINTER(parent->id)));
	check_time(checker, task, call->start_ns);
}

static void check_leave(struct sink *sink, struct task *task, const struct call *call,
			uint64_t end_ns, G_GNUC_UNUSED enum how how)
{
	struct checker *checker = (struct checker *)sink;
	bool was_open = g_hash_table_remove(checker->open, GSIZE_TO_POINTER(call->id));

	g_assert(was_open);
	g_assert(end_ns >= call->start_ns);
	check_time(checker, task, end_ns);
}

static void program_init(struct program *program, struct catalog *catalog)
{
	static const struct plan shows_exits = { .request.coverage = COVER_CALLS };

	*program = (struct program){
		.survey.ranges = g_array_new(false, false, sizeof(struct range)),
		.survey.ranks = g_array_new(false, false, sizeof(uint32_t)),
		.module = { .image = &program->image,
			    .survey = &program->survey,
			    .routines = program->routines,
			    .count = ROUTINES },
		.probes = { { .planted = &shows_exits } },
		.loaded = { .module = &program->module,
			    .end = (ROUTINES + 1) * ROUTINE_SIZE,
			    .probes = program->probes },
		.modules = { .catalog = catalog, .all = g_ptr_array_new() },
		.injected.modules = &program->modules,
	};
	g_autoptr(GArray) ranges = g_array_new(false, false, sizeof(struct range));

	g_ptr_array_add(program->modules.all, &program->loaded);
	for (uint32_t i = 0; i < ROUTINES; i++) {
		struct range range = { .vaddr = i * ROUTINE_SIZE,
				       .end = (i + 1) * ROUTINE_SIZE,
				       .owner = i };

		g_array_append_val(ranges, range);
		program->functions[i] = (struct function){ .name = "f",
							   .index = i * STACK_BUCKETS / 2,
							   .focus = i == 1 };
		program->routines[i] = (struct routine){
			.module = &program->module,
			.index = i,
			.function = &program->functions[i],
			.match.level = i == ROUTINES - 1 ? MATCH_IF_IMPORTED : MATCH_YES,
		};
		g_ptr_array_add(catalog->routines, &program->routines[i]);
	}
	survey_add_ranges(&program->survey, ranges);
}

static void act(struct thread *thread, enum action action, struct input *input)
{
	struct ring *ring = thread->stream.ring;
	struct ring_slot slot = { 0 };
	uint8_t small[4] = { 0 };

	if (action == ACTION_DRAIN) {
		drain_thread(thread);
		g_assert(ring->header->head - ring->tail < SLOT_SIZE);
		g_assert(ring->header->limit == ring->tail + RING_SIZE - SLOT_SPARE_BYTES);
		return;
	}
	if (action == ACTION_HEADER) {
		take(input, ring->header, sizeof(*ring->header));
		/* That would lead to the pool of rings, which only a real process can have. */
		ring->header->seen_key = 0;
		return;
	}
	if (action == ACTION_RECORD) {
		take(input, &slot, sizeof(slot));
	} else {
		take(input, small, sizeof(small));
		slot = (struct ring_slot){ small[0], small[1] % 64, small[2] << 8, small[3] << 8 };
	}
	((struct ring_slot *)ring->slots)[ring->header->head % RING_SIZE / SLOT_SIZE] = slot;
	ring->header->head += SLOT_SIZE;
}

static void run_threads(struct address_space *space, struct input *input)
{
	struct process process = { .program = "input", .suspended = suspended_new() };
	struct ring_header headers[THREADS];
	struct thread threads[THREADS];
	struct ring rings[THREADS];
	g_autoptr(GPtrArray) all = space->threads = g_ptr_array_new();

	for (int i = 0; i < THREADS; i++) {
		rings[i] = (struct ring){ .header = &headers[i],
					  .slots = g_malloc0(RING_SIZE),
					  .size = RING_SIZE };
		threads[i] = (struct thread){ .stream = { .task.tid = i, .ring = &rings[i] },
					      .run = space->run,
					      .process = &process,
					      .space = space };
		g_ptr_array_add(all, &threads[i]);
		ring_reset(&rings[i]);
		pairing_init(&threads[i].stream.pairing, &space->run->calls,
			     &threads[i].stream.task, process.suspended);
	}
	threads[0].stream.pairing.alternate_start = SIGNAL_STACK;
	threads[0].stream.pairing.alternate_size = SIGNAL_STACK_SIZE;
	for (uint8_t level = 0; input->left;) {
		take(input, &level, 1);
		act(&threads[level / ACTION_COUNT % THREADS], level % ACTION_COUNT, input);
	}
	for (int i = 0; i < THREADS; i++) {
		act(&threads[i], ACTION_DRAIN, input);
		pairing_end(&threads[i].stream.pairing, 0, HOW_EXIT, i == THREADS - 1);
		copies_clear(&threads[i].stream.copies);
		g_free((void *)rings[i].slots);
	}
	suspended_free(process.suspended);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct input input = { data, size };
	struct checker checker = { .sink = { .enter = check_enter, .leave = check_leave },
				   .open = g_hash_table_new(NULL, NULL) };
	struct catalog catalog = { .omissions = omissions_new(),
				   .routines = g_ptr_array_new(),
				   .markers = g_ptr_array_new() };
	struct program program;
	uint8_t options = 0;

	take(&input, &options, 1);
	struct run run = {
		.catalog = &catalog,
		.features = &catalog.features,
		.calls = { .sink = &checker.sink,
			   .needs_focus = options & 1,
			   .max_depth = options & 2 ? 3 : UINT32_MAX },
		.clock.rate = INT64_C(1) << CLOCK_RATE_BITS,
		.ways = g_array_new(false, true, sizeof(struct burst_routine)),
	};

	program_init(&program, &catalog);
	program.module.role = options & 4 ? ROLE_RUNTIME : ROLE_PROGRAM;
	run_threads(&(struct address_space){ .run = &run, .injected = &program.injected }, &input);
	g_assert(!g_hash_table_size(checker.open));
	g_hash_table_unref(checker.open);
	g_array_unref(run.ways);
	g_ptr_array_unref(program.modules.all);
	g_array_unref(program.survey.ranges);
	g_array_unref(program.survey.ranks);
	g_ptr_array_unref(catalog.routines);
	g_ptr_array_unref(catalog.markers);
	omissions_free(catalog.omissions);
	return 0;
}
