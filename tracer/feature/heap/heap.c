/* --heap: probes the allocators, gives their calls to the sink as heap events, and says what it
 * missed. */
#include <inttypes.h>

#include "tracer/base/text.h"
#include "tracer/catalog/functions.h"
#include "tracer/feature/heap/allocations.h"
#include "tracer/feature/heap/cannot_allocate.h"
#include "tracer/feature/heap/leaks.h"
#include "tracer/feature/heap/mappings.h"
#include "tracer/feature/options.h"
#include "tracer/image/convention.h"
#include "tracer/state/requests.h"

struct heap {
	struct feature feature;
	struct catalog *catalog;
	bool shows_no_calls;
	bool has_own_allocators;
	struct roles roles;
	GHashTable *allocating; /* the set of modules that have an allocator */
	struct allocations *allocations; /* NULL until the run starts */
};

static void on_module(struct feature *feature, struct module *module)
{
	struct heap *heap = (struct heap *)feature;

	if (!module->count)
		return;
	if (roles_add_module(&heap->roles, module))
		g_hash_table_add(heap->allocating, module);
	const struct allocator_role *roles = roles_of(&heap->roles, module->routines);

	if (module->role != ROLE_SYSTEM && heap->shows_no_calls)
		cannot_allocate_deselect(module, roles);
	for (uint32_t i = 0; i < module->count; i++) {
		module->routines[i].is_hooked |= !!roles[i].allocator;
		/* A heap profile needs no durations, so such a jump may as well end the call. */
		module->routines[i].ends_at_import_jump =
			heap->shows_no_calls && !roles[i].at_return;
	}
}

static void adjust_plan(struct feature *feature, struct routine *routine,
			struct plan_request *request)
{
	const struct allocator_role *role = roles_of(&((struct heap *)feature)->roles, routine);
	struct capture *capture = &request->capture;

	if (request->coverage == COVER_HIDDEN)
		return;
	if (role->at_return)
		capture->at_return |= insn_register_bit(convention.result);
	capture->stops_at_return |= role->at_return == RETURN_STOP;
	if (!role->allocator || request->coverage != COVER_CALLS)
		return;
	if (role->allocator->own)
		own_allocators_capture(role->allocator->own, capture);
	if (role->allocator->kind == ENDS_PROGRAM)
		leaks_capture_exit_call(capture);
	for (unsigned left = allocators_arguments(role->allocator); left; left &= left - 1)
		capture->at_entry |=
			insn_register_bit(convention.arguments[__builtin_ctz(left) - 1]);
	capture->stops_at_entry |= !!role->allocator->string;
	capture->has_out_pointer = role->allocator->kind == STORES_BLOCK;
}

static void on_modules_changed(struct feature *feature, struct thread *thread)
{
	loaded_modules_replan(thread->space->injected->modules,
			      ((struct heap *)feature)->roles.renewed);
}

static void start(struct feature *feature, struct run *run)
{
	struct heap *heap = (struct heap *)feature;

	heap->allocations = allocations_new(feature, run, heap->roles.follows_memory);
}

static void on_site(struct feature *feature, struct thread *thread, const struct site_hit *hit)
{
	struct heap *heap = (struct heap *)feature;
	const struct allocator *allocator = roles_of(&heap->roles, hit->routine)->allocator;
	const struct heap_thread *state = heap_thread_of(heap->allocations, thread);

	allocations_on_site(heap->allocations, thread, hit, allocator);
	if (state->mapping.allocator || (allocator && allocator->kind >= MAPS))
		mappings_on_site(heap->allocations, thread, hit, allocator);
	if (allocator && allocator->kind == ENDS_PROGRAM && hit->kind == SITE_ENTRY)
		leaks_on_exit_call(heap->allocations, thread, hit->sp);
	/* An allocator may return from any function that it jumps to. */
	request_every_site(thread, feature,
			   state->allocation.allocator || state->mapping.allocator);
}

/* Whether every block has been seen, so that the rest of an allocator's memory is free. */
static bool knows_all(const struct heap *heap, const struct address_space *space)
{
	const struct run *run = space->run;
	const GPtrArray *routines = heap->catalog->routines;

	for (guint i = 0; i < routines->len; i++) {
		const struct routine *routine = routines->pdata[i];

		if (roles_of(&heap->roles, routine)->allocator &&
		    (routine->skip_reason || routine->was_overwritten))
			return false;
	}
	return run->has_program && !space->is_forked && !run->calls.needs_focus &&
	       !heap->has_own_allocators && !run->stats.lost && !heap->catalog->untraced_files;
}

static void on_exiting(struct feature *feature, struct thread *thread)
{
	struct heap *heap = (struct heap *)feature;

	if (!thread->process->is_muted)
		leaks_on_exiting(heap->allocations, thread,
				 thread->space->threads->len == 1 &&
					 knows_all(heap, thread->space));
}

static void before_patching(struct feature *feature, struct address_space *space)
{
	struct heap *heap = (struct heap *)feature;

	if (address_space_is_leaving(space) && space->has_traced)
		leaks_on_detach(heap->allocations, space, knows_all(heap, space));
}

static void warn(struct feature *feature, GPtrArray *warnings)
{
	own_allocators_warn(((struct heap *)feature)->roles.own, warnings);
}

static void after_drain(struct feature *feature, struct run *run)
{
	allocations_pass_on(((struct heap *)feature)->allocations, run);
}

static void note_missed(const struct heap *heap, struct run *run, struct routine *routine,
			const char *reason)
{
	const struct allocator *allocator = roles_of(&heap->roles, routine)->allocator;

	if (!allocator || allocator->kind >= ENDS_PROGRAM)
		return;
	run->stats.heap_gaps++;
	omissions_add(heap->catalog->omissions,
		      "the heap figures miss the calls of %s in %s, since %s",
		      functions_of(heap->catalog, routine)->name, routine->module->name, reason);
}

static void check_allocators(const struct heap *heap, const struct address_space *space)
{
	const GPtrArray *all = space->injected->modules->all;
	const char *program = NULL;
	bool has_allocator = false;

	for (guint i = 0; i < all->len; i++) {
		const struct loaded_module *loaded = all->pdata[i];
		struct module *module = loaded->module;

		program = module->is_library ? program : module->name;
		if (!g_hash_table_contains(heap->allocating, module))
			continue;
		has_allocator = true;
		for (uint32_t j = 0; j < module->count; j++)
			if (loaded->probes[j].is_dropped)
				note_missed(heap, space->run, &module->routines[j],
					    "it lost its probes");
	}
	if (!program || has_allocator)
		return;
	space->run->stats.heap_gaps++;
	omissions_add(
		heap->catalog->omissions,
		"no allocator was found in %s: it has no symbol such as malloc, so its heap was not seen",
		program);
}

static void on_space_end(struct feature *feature, struct address_space *space)
{
	struct heap *heap = (struct heap *)feature;

	if (!space->has_traced)
		return;
	if (heap->roles.follows_memory)
		leaks_on_space_end(heap->allocations, space);
	allocations_on_space_end(heap->allocations, space);
	check_allocators(heap, space);
}

static void report(struct feature *feature, struct run *run)
{
	struct heap *heap = (struct heap *)feature;
	struct catalog *catalog = heap->catalog;
	uint64_t lost = allocations_finish(heap->allocations, catalog->omissions);

	for (guint i = 0; i < catalog->routines->len; i++) {
		struct routine *routine = catalog->routines->pdata[i];

		if (routine->skip_reason)
			note_missed(heap, run, routine, routine->skip_reason);
	}
	g_autoptr(GPtrArray) misfits = g_ptr_array_new_with_free_func(g_free);

	warn(feature, misfits);
	run->stats.heap_gaps += misfits->len;
	/* Any of them may hold an allocator. */
	run->stats.heap_gaps += catalog->untraced_files;
	run->stats.lost += lost;
	if (lost)
		omissions_add(catalog->omissions,
			      "the heap figures miss %" PRIu64
			      " call%s of an allocator, whose values were not seen",
			      lost, text_plural(lost));
	if (!run->has_program)
		omissions_add(
			catalog->omissions,
			"the heap figures cover the attached time only: frees of older blocks were ignored");
}

static void free_heap(struct feature *feature)
{
	struct heap *heap = (struct heap *)feature;

	allocations_free(heap->allocations);
	g_hash_table_unref(heap->allocating);
	own_allocators_free(heap->roles.own);
	roles_clear(&heap->roles);
	g_free(heap);
}

feature_adder heap_feature_add;

bool heap_feature_add(struct catalog *catalog, const struct feature_options *options,
		      GError **error)
{
	if (!options->heap)
		return true;
	struct own_allocators *own = own_allocators_new(catalog, options, error);

	if (!own)
		return false;
	struct heap *heap = g_new(struct heap, 1);

	*heap = (struct heap){
		.feature = { .free = free_heap,
			     .on_module = on_module,
			     .adjust_plan = adjust_plan,
			     .on_modules_changed = on_modules_changed,
			     .on_site = on_site,
			     .on_space_end = on_space_end,
			     .warn = warn,
			     .start = start,
			     .after_drain = after_drain,
			     .report = report },
		.catalog = catalog,
		.shows_no_calls = options->only_heap,
		.has_own_allocators = options->allocators && options->allocators->len,
		.allocating = g_hash_table_new(NULL, NULL),
	};
	roles_init(&heap->roles, catalog);
	heap->roles.own = own;
	heap->roles.follows_memory = !options->only_counts_heap;
	if (heap->roles.follows_memory) {
		heap->feature.on_exiting = on_exiting;
		heap->feature.before_patching = before_patching;
	}
	catalog->needs.register_values = catalog->needs.owners = true;
	features_add(&catalog->features, &heap->feature);
	return true;
}
