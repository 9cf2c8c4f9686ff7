/* --inlined, and the line of each call under --lines. Both come from return addresses and DWARF. */
#include "tracer/feature/options.h"
#include "tracer/feature/places/call_places.h"
#include "tracer/trace/detail.h"
#include "tracer/trace/filter/replayer.h"

/* In call->view. An inlined call lasts from the first call that it makes to the end of its last. */
struct placed {
	uint64_t root;
	uint32_t depth; /* with the inlined calls above it */
	uint32_t open_count; /* of the inlined calls just under it */
	const GArray *open; /* their places */
	struct held_event latest; /* the end of its latest callee; it holds no references */
	struct placed *outer; /* a root has one of its own */
};

struct places_sink {
	struct replayer replayer;
	const struct feature_options *options;
	GHashTable *cache;
	GString *detail;
};

struct places {
	struct feature feature;
	struct catalog *catalog;
	struct places_sink sink;
};

static const struct call_place *place_at(const GArray *places, guint index)
{
	return &g_array_index(places, struct call_place, index);
}

static void close_inlined(struct places_sink *sink, struct placed *placed, struct task *task,
			  uint32_t kept, enum how how)
{
	while (placed->open_count > kept) {
		struct held_event event = placed->latest;

		event.task = held_task_ref(held_task_of(task));
		event.depth = placed->depth + placed->open_count--;
		event.how = how;
		replayer_replay(&sink->replayer, &event);
	}
}

static void pass_entry(struct places_sink *sink, struct task *task, const struct call *call,
		       const struct call_place *place, uint64_t root, uint32_t depth)
{
	GString *detail = g_string_truncate(sink->detail, 0);
	const char *own = task->detail,
		   *parts[] = { place && place->inlined ? NULL : own,
				place && sink->options->call_lines ? place->detail : NULL };

	for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
		g_string_append_len(detail, parts[i], (gssize)detail_size(parts[i] ?: "") - 1);
	task->detail = detail->len ? detail->str : NULL;
	struct held_event event = held_event_of(task, call, root, call->start_ns);

	task->detail = own;
	event.function = place && place->inlined ? place->inlined : call->function;
	event.depth = depth;
	replayer_replay(&sink->replayer, &event);
}

/* A tail call has the return address of the function that made it, which tells nothing new. */
static const GArray *find_places(struct places_sink *sink, struct task *task,
				 const struct call *call, const struct call *parent)
{
	const struct frame *outer = (const struct frame *)parent;
	const struct thread *thread = thread_of_task(task);
	uint64_t addr = thread->run->calls.entering_return_address;

	if (call->function->is_syscall || call->function->has_no_native_stack || !addr ||
	    (outer && outer->return_address == addr && outer->sp == thread->run->calls.entering_sp))
		return NULL;
	return call_places_find(sink->cache, thread, addr, sink->options->is_own);
}

static void places_enter(struct sink *base, struct task *task, struct call *call,
			 const struct call *parent)
{
	struct places_sink *sink = (struct places_sink *)base;
	const GArray *places = find_places(sink, task, call, parent);
	struct placed *outer = parent ? (struct placed *)parent->view : g_new0(struct placed, 1);
	bool shows_callers = sink->options->inlined && (parent || !call->function->focus);
	uint32_t count = places && shows_callers ? places->len - 1 : 0, kept = 0;

	outer->root = parent ? outer->root : call->id;
	while (kept < MIN(count, outer->open_count) &&
	       place_at(places, kept)->inlined == place_at(outer->open, kept)->inlined &&
	       place_at(places, kept)->line == place_at(outer->open, kept)->line)
		kept++;
	close_inlined(sink, outer, task, kept, HOW_RETURN);
	for (outer->open = places; outer->open_count < count; outer->open_count++)
		pass_entry(sink, task, call, place_at(places, outer->open_count), outer->root,
			   outer->depth + outer->open_count + 1);
	struct placed placed = { outer->root, outer->depth + count + 1, .outer = outer };
	struct call_place own = { .detail = places ? place_at(places, count)->detail : NULL };

	call->view = (uintptr_t)g_memdup2(&placed, sizeof(placed));
	pass_entry(sink, task, call, &own, placed.root, placed.depth);
}

static void places_leave(struct sink *base, struct task *task, const struct call *call,
			 uint64_t end_ns, enum how how)
{
	struct places_sink *sink = (struct places_sink *)base;
	g_autofree struct placed *placed = (struct placed *)call->view;

	close_inlined(sink, placed, task, 0, placed->latest.how == how ? how : HOW_RETURN);
	struct held_event event = held_event_of(task, call, placed->root, end_ns);

	event.is_leave = true;
	event.depth = placed->depth;
	event.how = how;
	placed->outer->latest = event;
	placed->outer->latest.detail = NULL;
	replayer_replay(&sink->replayer, &event);
	if (call->depth)
		return;
	close_inlined(sink, placed->outer, task, 0, how);
	g_free(placed->outer);
}

static struct sink *wrap_sink(struct feature *feature, struct sink *next)
{
	struct places_sink *sink = &((struct places *)feature)->sink;
	struct sink *base = &sink->replayer.relay.sink;

	replayer_init(&sink->replayer, next, sink->options->wants_raw_times);
	base->enter = places_enter;
	base->leave = places_leave;
	base->notice = replayer_on_notice;
	base->task_end = replayer_on_task_end;
	return base;
}

/* Its DWARF is indexed now, while the program is held anyway, and not in the middle of a call. */
static void on_module(struct feature *feature G_GNUC_UNUSED, struct module *module)
{
	if (module->debug && !module->is_library && module->count)
		debug_locate_function(module->debug, module_range(module->routines)->vaddr);
}

static void report(struct feature *feature, struct stats *stats G_GNUC_UNUSED)
{
	const struct places *places = (struct places *)feature;
	const GPtrArray *modules = places->catalog->modules;

	for (guint i = 0; i < modules->len && places->sink.options->inlined; i++) {
		const struct module *module = modules->pdata[i];

		if (!module->is_library && module->debug && !debug_exists(module->debug))
			omissions_add(
				places->catalog->omissions,
				"%s has no DWARF debug information, so its inlined functions are missing",
				module->name);
	}
}

static void free_places(struct feature *feature)
{
	struct places_sink *sink = &((struct places *)feature)->sink;

	if (sink->replayer.stacks)
		replayer_clear(&sink->replayer);
	g_hash_table_unref(sink->cache);
	g_string_free(sink->detail, true);
	g_free(feature);
}

feature_adder places_feature_add;

bool places_feature_add(struct catalog *catalog, const struct feature_options *options,
			GError **error G_GNUC_UNUSED)
{
	catalog->needs.debug_info |= options->inlined || options->is_own;
	catalog->needs.owners = options->is_own;
	catalog->needs.inlined = options->inlined;
	/* A profile has its stacks from samples. */
	if ((!options->inlined && !options->call_lines) || options->sample_hz)
		return true;
	struct places places = {
		.feature = { .free = free_places,
			     .on_module = on_module,
			     .wrap_sink = wrap_sink,
			     .count = report },
		.catalog = catalog,
		.sink = { .options = options,
			  .cache = call_places_new_cache(),
			  .detail = g_string_new(NULL) },
	};

	features_add(&catalog->features, g_memdup2(&places, sizeof(places)));
	return true;
}
