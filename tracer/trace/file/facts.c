#include "tracer/trace/file/facts.h"

#include <stddef.h>

_Static_assert(G_BYTE_ORDER == G_LITTLE_ENDIAN, "GVariant's bytes are in the host's order");

static const struct {
	const char *key;
	size_t offset;
} counters[] = {
	{ "functions", offsetof(struct stats, functions) },
	{ "skipped", offsetof(struct stats, skipped) },
	{ "jump_sites", offsetof(struct stats, jump_sites) },
	{ "trap_sites", offsetof(struct stats, trap_sites) },
	{ "trap_hits", offsetof(struct stats, trap_hits) },
	{ "lost", offsetof(struct stats, lost) },
	{ "partial", offsetof(struct stats, partial) },
	{ "heap_gaps", offsetof(struct stats, heap_gaps) },
	{ "pause_ns", offsetof(struct stats, pause_ns) },
	{ "busy_ns", offsetof(struct stats, busy_ns) },
	{ "probes_ns", offsetof(struct stats, probes_ns) },
	{ "stalls_ns", offsetof(struct stats, stalls_ns) },
	{ "sample_hz", offsetof(struct stats, sample_hz) },
	{ "samples", offsetof(struct stats, samples) },
	{ "counted", offsetof(struct stats, counted) },
	{ "missed_loops", offsetof(struct stats, missed_loops) },
};

#define BUILDER G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE_VARDICT)

static void put(GVariantBuilder *builder, const char *key, GVariant *value)
{
	g_variant_builder_add(builder, "{sv}", key, value);
}

static void put_number(GVariantBuilder *builder, const char *key, uint64_t number)
{
	if (number)
		put(builder, key, g_variant_new_uint64(number));
}

/* As bytes, since a name from the target need not be UTF-8. */
static void put_text(GVariantBuilder *builder, const char *key, const char *text)
{
	if (text)
		put(builder, key, g_variant_new_bytestring(text));
}

static uint64_t get_number(GVariant *fact, const char *key)
{
	uint64_t number = 0;

	g_variant_lookup(fact, key, "t", &number);
	return number;
}

static const char *get_text(GVariant *fact, const char *key)
{
	const char *text = NULL;

	g_variant_lookup(fact, key, "^&ay", &text);
	return text && *text ? text : NULL;
}

GVariant *facts_parse(const uint8_t *bytes, size_t size)
{
	g_autoptr(GBytes) copy = g_bytes_new(bytes, size);
	g_autoptr(GVariant) fact =
		g_variant_ref_sink(g_variant_new_from_bytes(G_VARIANT_TYPE_VARDICT, copy, false));

	return g_variant_is_normal_form(fact) ? g_steal_pointer(&fact) : NULL;
}

GVariant *facts_of_function(const struct function *function)
{
	GVariantBuilder fact = BUILDER;

	put_text(&fact, "name", function->name);
	put_text(&fact, "module", function->module);
	put_text(&fact, "soname", function->soname);
	put_text(&fact, "file", function->file);
	put_number(&fact, "line", function->line);
	put_number(&fact, "address", function->vaddr);
	put_number(&fact, "in_library", function->in_library);
	put_number(&fact, "unnamed", function->is_unnamed);
	put_number(&fact, "inlined", function->is_inlined);
	put_number(&fact, "syscall", function->is_syscall);
	put_number(&fact, "untraced", function->is_untraced);
	put_number(&fact, "uncounted", function->is_uncounted);
	put_number(&fact, "owner", function->owner);
	if (function->symbols)
		put(&fact, "symbols", g_variant_new("^aay", function->symbols));
	return g_variant_builder_end(&fact);
}

struct function facts_to_function(GVariant *fact)
{
	struct function function = {
		.name = get_text(fact, "name") ?: "?",
		.module = get_text(fact, "module") ?: "?",
		.soname = get_text(fact, "soname"),
		.file = get_text(fact, "file"),
		.line = get_number(fact, "line"),
		.vaddr = get_number(fact, "address"),
		.in_library = get_number(fact, "in_library"),
		.is_unnamed = get_number(fact, "unnamed"),
		.is_inlined = get_number(fact, "inlined"),
		.is_syscall = get_number(fact, "syscall"),
		.is_untraced = get_number(fact, "untraced"),
		.is_uncounted = get_number(fact, "uncounted"),
		.owner = MIN(get_number(fact, "owner"), AUTHOR_START_UP),
	};

	function.full_name = function.name;
	g_variant_lookup(fact, "symbols", "^a&ay", &function.symbols);
	return function;
}

GVariant *facts_of_task(const struct task *task)
{
	GVariantBuilder fact = BUILDER;

	put_number(&fact, "pid", task->pid);
	put_number(&fact, "tid", task->tid);
	put_text(&fact, "name", task->name);
	put_number(&fact, "epoch", task->epoch_ns);
	put_number(&fact, "waits", task->has_waits);
	return g_variant_builder_end(&fact);
}

void facts_to_task(GVariant *fact, struct task *task)
{
	task->pid = get_number(fact, "pid") & INT_MAX;
	task->tid = get_number(fact, "tid") & INT_MAX;
	task->epoch_ns = get_number(fact, "epoch");
	task->has_waits = get_number(fact, "waits");
	g_strlcpy(task->name, get_text(fact, "name") ?: "", sizeof(task->name));
}

GVariant *facts_of_site(const struct heap_site *site, uint64_t function, uint64_t caller)
{
	GVariantBuilder fact = BUILDER;

	put_number(&fact, "function", function);
	put_number(&fact, "caller", caller);
	put_text(&fact, "file", site->file);
	put_number(&fact, "line", site->line);
	return g_variant_builder_end(&fact);
}

struct heap_site facts_to_site(GVariant *fact)
{
	return (struct heap_site){ .file = get_text(fact, "file"),
				   .line = get_number(fact, "line") };
}

GVariant *facts_of_count(uint64_t caller, uint64_t callee, uint64_t calls)
{
	GVariantBuilder fact = BUILDER;

	put_number(&fact, "caller", caller);
	put_number(&fact, "function", callee);
	put_number(&fact, "calls", calls);
	return g_variant_builder_end(&fact);
}

GVariant *facts_of_sample(const struct sample *sample, const struct written_frame *frames)
{
	GVariantBuilder fact = BUILDER;

	put(&fact, "frames",
	    g_variant_new_fixed_array(G_VARIANT_TYPE("(uu)"), frames, sample->depth,
				      sizeof(*frames)));
	put_text(&fact, "file", sample->file);
	put_number(&fact, "line", sample->line);
	put_number(&fact, "samples", sample->count);
	put_number(&fact, "ns", sample->ns);
	return g_variant_builder_end(&fact);
}

GVariant *facts_of_tally(const struct tally *tally, uint64_t function)
{
	GVariantBuilder fact = BUILDER;

	put_number(&fact, "function", function);
	put_number(&fact, "iterations", tally->iterations);
	put_text(&fact, "file", tally->file);
	put_number(&fact, "line", tally->line);
	put_text(&fact, "inlined", tally->inlined);
	return g_variant_builder_end(&fact);
}

struct tally facts_to_tally(GVariant *fact)
{
	return (struct tally){ .iterations = get_number(fact, "iterations"),
			       .file = get_text(fact, "file"),
			       .line = get_number(fact, "line"),
			       .inlined = get_text(fact, "inlined") };
}

static void put_stack(GVariantBuilder *builder, const struct stack_frame *frames, size_t count)
{
	GVariantBuilder stack = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE("aa{sv}"));

	if (!count)
		return;
	for (size_t i = 0; i < count; i++) {
		GVariantBuilder frame = BUILDER;

		put_text(&frame, "name", frames[i].function);
		put_text(&frame, "module", frames[i].module);
		put_text(&frame, "file", frames[i].file);
		put_number(&frame, "line", frames[i].line);
		put_number(&frame, "il", frames[i].has_il_offset ? frames[i].il_offset + 1 : 0);
		put_number(&frame, "inlined", frames[i].is_inlined);
		g_variant_builder_add_value(&stack, g_variant_builder_end(&frame));
	}
	put(builder, "stack", g_variant_builder_end(&stack));
}

static void get_stack(GVariant *fact, GArray *frames)
{
	g_autoptr(GVariant) stack = g_variant_lookup_value(fact, "stack", G_VARIANT_TYPE("aa{sv}"));

	for (size_t i = 0; stack && i < g_variant_n_children(stack); i++) {
		g_autoptr(GVariant) item = g_variant_get_child_value(stack, i);
		struct stack_frame frame = { .function = get_text(item, "name"),
					     .module = get_text(item, "module"),
					     .file = get_text(item, "file"),
					     .line = get_number(item, "line"),
					     .is_inlined = get_number(item, "inlined"),
					     .has_il_offset = get_number(item, "il"),
					     .il_offset = get_number(item, "il") - 1 };

		g_array_append_val(frames, frame);
	}
}

GVariant *facts_of_notice(const struct notice *notice)
{
	GVariantBuilder fact = BUILDER;

	put_number(&fact, "kind", notice->kind);
	put_number(&fact, "ts_ns", notice->ts_ns);
	put_number(&fact, "child_pid", notice->child_pid);
	put_text(&fact, "path", notice->path);
	put_number(&fact, "signal", notice->signal);
	put_number(&fact, "status", notice->status);
	put_stack(&fact, notice->stack, notice->stack_len);
	return g_variant_builder_end(&fact);
}

struct notice facts_to_notice(GVariant *fact, GArray *stack)
{
	/* A lookup serialises a fact that was built in memory, which moves the strings in it. */
	g_variant_get_data(fact);
	get_stack(fact, stack);
	return (struct notice){
		.kind = get_number(fact, "kind") & INT_MAX,
		.ts_ns = get_number(fact, "ts_ns"),
		.child_pid = get_number(fact, "child_pid") & INT_MAX,
		.path = get_text(fact, "path"),
		.signal = get_number(fact, "signal") & INT_MAX,
		.status = get_number(fact, "status") & INT_MAX,
		.stack = (const struct stack_frame *)stack->data,
		.stack_len = stack->len,
	};
}

GVariant *facts_of_stats(const struct stats *stats)
{
	GVariantBuilder fact = BUILDER;

	for (size_t i = 0; i < G_N_ELEMENTS(counters); i++)
		put_number(&fact, counters[i].key,
			   G_STRUCT_MEMBER(uint64_t, stats, counters[i].offset));
	put_number(&fact, "indexed", true);
	put_text(&fact, "compilers", *stats->compilers ? stats->compilers : NULL);
	if (stats->omissions && stats->omissions->len)
		put(&fact, "omissions",
		    g_variant_new_bytestring_array((const char **)stats->omissions->pdata,
						   stats->omissions->len));
	return g_variant_builder_end(&fact);
}

void facts_to_stats(GVariant *fact, struct stats *stats, GPtrArray *omissions)
{
	g_autofree const char **sentences = NULL;

	for (size_t i = 0; i < G_N_ELEMENTS(counters); i++)
		G_STRUCT_MEMBER(uint64_t, stats, counters[i].offset) =
			get_number(fact, counters[i].key);
	g_strlcpy(stats->compilers, get_text(fact, "compilers") ?: "", sizeof(stats->compilers));
	g_variant_lookup(fact, "omissions", "^a&ay", &sentences);
	for (const char **sentence = sentences; sentence && *sentence; sentence++)
		g_ptr_array_add(omissions, g_strdup(*sentence));
}
