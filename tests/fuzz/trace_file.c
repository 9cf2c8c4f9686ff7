/*
 * Takes bytes as a trace file, and shows it in a view. Since no fuzzer gets past a checksum, most
 * inputs are instead taken as the contents of chunks, after one that defines functions and sites.
 */
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tracer/trace/file/chunks.h"
#include "tracer/trace/file/codes.h"
#include "tracer/trace/file/facts.h"
#include "tracer/trace/file/replay.h"
#include "tracer/trace/filter/filters.h"
#include "tracer/view/explore/explorer.h"
#include "tracer/view/view.h"

/* The input starts with these, as they are in memory. */
struct settings {
	uint8_t view;
	uint8_t sort;
	bool is_raw : 1;
	bool json : 1;
	bool per_thread : 1;
	bool filters : 1;
	bool needs_focus : 1;
	bool is_shallow : 1;
	bool has_samples : 1;
	bool heap : 1;
	unsigned slower_ns : 2;
	unsigned slowest : 2;
	unsigned last : 2;
	bool has_window : 1;
	bool has_index : 1;
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void append_fact(GByteArray *events, enum fact kind, GVariant *floating)
{
	g_autoptr(GVariant) fact = g_variant_ref_sink(floating);
	size_t size = g_variant_get_size(fact);
	uint8_t lead[] = { CODE_FACT, kind, size | 0x80, size >> 7 };

	g_byte_array_append(events, lead, sizeof(lead));
	g_byte_array_append(events, g_variant_get_data(fact), size);
}

static GByteArray *new_definitions(void)
{
	static const char *const names[] = { "f", "g", "f.part.0", "a;b%\n\xff<&\"", "app+0x10" };
	GByteArray *events = g_byte_array_new();

	for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
		struct function function = { .name = names[i],
					     .module = "app",
					     .in_library = i % 2,
					     .is_unnamed = strchr(names[i], '+') };

		append_fact(events, FACT_FUNCTION, facts_of_function(&function));
		append_fact(events, FACT_SITE,
			    facts_of_site(&(struct heap_site){ .file = names[i] }, i, i / 2));
	}
	return g_byte_array_append(events, (uint8_t[]){ CODE_SWITCH, 0, 0 }, 3);
}

/* The input is laid over these, so that it can reach every key of a fact. */
static GByteArray *new_samples(void)
{
	static const struct stack_frame frames[] = {
		{ .function = "f", .module = "app", .file = "f.c", .line = 1, .is_inlined = true },
		{ 0 },
	};
	struct notice notice = { .ts_ns = 1,
				 .child_pid = 2,
				 .path = "app",
				 .signal = 11,
				 .status = 1,
				 .stack = frames,
				 .stack_len = G_N_ELEMENTS(frames) };
	g_autoptr(GPtrArray) omissions = g_ptr_array_new();
	struct stats stats = { .functions = 1, .skipped = 1, .lost = 1, .omissions = omissions };
	GByteArray *events = g_byte_array_new();

	g_ptr_array_add(omissions, "something was left out");
	append_fact(events, FACT_TASK, facts_of_task(&(struct task){ .pid = 1, .name = "app" }));
	for (; notice.kind <= NOTICE_EXIT; notice.kind++)
		append_fact(events, FACT_NOTICE, facts_of_notice(&notice));
	append_fact(events, FACT_STATS, facts_of_stats(&stats));
	return events;
}

/* The first half of the input is the events, and the second half their times. */
static void write_chunks(int fd, bool has_samples, const uint8_t *data, size_t size)
{
	uint8_t *middle = (uint8_t *)data + size / 2;
	g_autoptr(GByteArray) definitions = new_definitions();
	g_autoptr(GByteArray) events =
		has_samples ? new_samples()
			    : g_byte_array_append(g_byte_array_sized_new(1), data, size / 2);
	struct output *output = output_new(dup(fd), true);
	struct chunks *chunks = chunks_new();

	for (size_t i = 0; has_samples && i + 2 < size; i += 3)
		events->data[(data[i] << 8 | data[i + 1]) % events->len] = data[i + 2];
	chunks_write(chunks, output,
		     (struct span[]){ { definitions->data, definitions->data + definitions->len },
				      { middle, middle } });
	chunks_write(chunks, output,
		     (struct span[]){ { events->data, events->data + events->len },
				      { middle, (uint8_t *)data + size } });
	chunks_free(chunks);
	output_close(output, NULL);
}

static void write_chunk(struct chunks *chunks, struct output *output, GByteArray *events)
{
	uint8_t times[] = { 1, 2, 3, 4, 5, 6, 7, 8 };

	chunks_write(chunks, output,
		     (struct span[]){ { events->data, events->data + events->len },
				      { times, times + sizeof(times) } });
	g_byte_array_unref(events);
}

static GByteArray *append_numbers(GByteArray *events, enum fact kind, const uint8_t *data,
				  size_t size)
{
	g_byte_array_append(events, (uint8_t[]){ CODE_FACT, kind, size | 0x80, size >> 7 }, 4);
	return g_byte_array_append(events, data, size);
}

/* The thirds of the input are a checkpoint, the events after it, and the end of the index. */
static void write_indexed(int fd, const uint8_t *data, size_t size)
{
	size_t third = MIN(size / 3, 8192);
	struct output *output = output_new(dup(fd), true);
	struct chunks *chunks = chunks_new();
	uint8_t first = chunks_next_offset(chunks);

	write_chunk(chunks, output, new_definitions());
	uint64_t second = chunks_next_offset(chunks);
	const uint8_t stretches[] = { 1, 0, first, 1, 2, 9, second | 0x80, second >> 7, 3, 99, 9 };
	g_autoptr(GByteArray) index =
		g_byte_array_append(g_byte_array_new(), stretches, sizeof(stretches));

	write_chunk(chunks, output,
		    append_numbers(g_byte_array_new(), FACT_CHECKPOINT, data, third));
	write_chunk(chunks, output,
		    g_byte_array_append(g_byte_array_sized_new(1), data + third, third));
	uint64_t index_at = chunks_next_offset(chunks);
	GByteArray *last = new_definitions();

	g_byte_array_append(index, data + 2 * third, third);
	g_byte_array_set_size(last, last->len - 3);
	write_chunk(chunks, output, append_numbers(last, FACT_INDEX, index->data, index->len));
	chunks_write_trailer(output, index_at);
	chunks_free(chunks);
	output_close(output, NULL);
}

static FILE *new_trace(const struct settings *settings, const uint8_t *data, size_t size)
{
	FILE *file = fdopen(memfd_create("trace", 0), "r+");

	if (settings->is_raw)
		fwrite(data, 1, size, file);
	else if (settings->has_index)
		write_indexed(fileno(file), data, size);
	else
		write_chunks(fileno(file), settings->has_samples, data, size);
	fseek(file, 0, SEEK_SET);
	return file;
}

static bool choose(G_GNUC_UNUSED void *context, struct function *function)
{
	function->focus = function->index == 1;
	return function->index != 2;
}

static void ignore(G_GNUC_UNUSED const char *sentence)
{
}

static const struct view *pick_view(unsigned number)
{
	unsigned count = 1;

	while (view_table[count].name)
		count++;
	return &view_table[number % count];
}

static void show(FILE *file, const struct settings *settings)
{
	const struct view *view = pick_view(settings->view);
	struct view_options options = { .json = settings->json && view->has_json,
					.per_thread = settings->per_thread,
					.heap = view->needs_heap ||
						(settings->heap && view->can_show_heap),
					.sort = settings->sort % (SORT_NAME + 1),
					.warn = ignore };
	struct output *output = output_new(open("/dev/null", O_WRONLY), true);
	struct filter_options filter = { .slower_ns = settings->slower_ns,
					 .slowest = settings->needs_focus ? settings->slowest : 0,
					 .last = settings->last,
					 .judges_roots = settings->needs_focus };
	struct sink *sinks[4] = { view->new (output, &options) }, *sink = sinks[0];

	if (view->needs_lanes)
		sink = sinks[3] = lanes_new(sink);
	if (filter.last)
		sink = sinks[1] = last_new(sink, &filter);
	if (filter.slower_ns || filter.slowest)
		sink = sinks[2] = slow_new(sink, &filter);
	struct replay_options replay = {
		.calls = { .sink = sink,
			   .needs_focus = settings->needs_focus,
			   .max_depth = settings->is_shallow ? 2 : UINT32_MAX },
		.choose = settings->filters ? choose : NULL,
		.from = { settings->has_window ? BOUND_SINCE_START : BOUND_NONE, 4 },
		.to = { settings->has_window ? BOUND_SINCE_START : BOUND_NONE, 20 },
	};
	g_autoptr(GError) error = NULL;
	struct replay_findings found = { 0 };
	bool is_read = replay_run(file, &replay, &found, &error);

	g_assert(is_read == !error);
	for (size_t i = 0; i < G_N_ELEMENTS(sinks); i++)
		if (sinks[i])
			sinks[i]->free(sinks[i]);
	output_close(output, NULL);
}

static void explore(FILE *file)
{
	struct recording *recording = replay_open(file, &(struct replay_options){ 0 });
	struct explorer *explorer = recording ? explorer_new(recording, fileno(file)) : NULL;
	g_autoptr(GString) text = g_string_new(NULL);

	for (uint64_t from_ns = 0; explorer && from_ns < 10; from_ns += 5) {
		explorer_meta(explorer, text);
		explorer_timeline(explorer, (struct range_of_time){ from_ns, 1000 }, 100, text);
		explorer_figures(explorer, (struct range_of_time){ from_ns, 1000 }, text);
	}
	g_clear_pointer(&explorer, explorer_free);
	replay_close(recording);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct settings settings;

	if (size < sizeof(settings))
		return 0;
	/* A misuse of GLib is a finding too. */
	g_log_set_always_fatal(G_LOG_LEVEL_CRITICAL | G_LOG_LEVEL_WARNING);
	memcpy(&settings, data, sizeof(settings));
	FILE *file = new_trace(&settings, data + sizeof(settings), size - sizeof(settings));

	if (chunks_read_header(file, NULL)) {
		explore(file);
		show(file, &settings);
	}
	fclose(file);
	return 0;
}
