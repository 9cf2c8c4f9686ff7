#include "tracer/live/allocations.h"

#include "tracer/image/convention.h"
#include "tracer/live/describer.h"
#include "tracer/target/memory.h"

enum {
	MAX_STACK = 256 /* the innermost calls */
};

struct allocations {
	struct sink *sink;
	GHashTable *sites;
	GArray *waiting; /* struct heap_event */
	bool is_sorted;
};

static guint hash_site(gconstpointer key)
{
	const struct heap_site *site = key;

	return ((uintptr_t)site->function * 31 + (uintptr_t)site->caller) *
		       UINT64_C(0x9e3779b97f4a7c15) >>
	       32;
}

static gboolean are_sites_equal(gconstpointer a, gconstpointer b)
{
	const struct heap_site *left = a, *right = b;

	return left->function == right->function && left->caller == right->caller;
}

struct allocations *allocations_new(struct sink *sink)
{
	struct allocations *allocations = g_new(struct allocations, 1);

	*allocations = (struct allocations){
		sink, g_hash_table_new_full(hash_site, are_sites_equal, g_free, NULL),
		g_array_new(false, false, sizeof(struct heap_event)), true
	};
	return allocations;
}

void allocations_free(struct allocations *allocations)
{
	if (!allocations)
		return;
	g_hash_table_unref(allocations->sites);
	g_array_unref(allocations->waiting);
	g_free(allocations);
}

static const struct heap_site *site_under(GHashTable *sites, const struct heap_site *caller,
					  const struct function *function)
{
	struct heap_site wanted = { function, caller, g_hash_table_size(sites) };
	struct heap_site *site = g_hash_table_lookup(sites, &wanted);

	if (!site)
		g_hash_table_add(sites, site = g_memdup2(&wanted, sizeof(wanted)));
	return site;
}

/* The open calls are the stack. The direct caller is added if it is not traced itself. */
static const struct heap_site *find_site(struct thread *thread, uint64_t sp,
					 uint64_t return_address)
{
	GHashTable *sites = thread->session->allocations->sites;
	const struct stack *stack = thread->pairing.stack;
	const struct heap_site *site = NULL;
	uint32_t len = stack->len;

	if (!thread->recent_sites)
		thread->recent_sites = g_new0(const struct heap_site *, MAX_STACK);
	while (len && stack->frames[len - 1].sp < sp)
		len--;
	for (uint32_t first = len - MIN(len, MAX_STACK), i = first; i < len; i++) {
		const struct heap_site **recent = &thread->recent_sites[i - first];
		const struct function *function = stack->frames[i].call.function;

		if (!*recent || (*recent)->function != function || (*recent)->caller != site)
			*recent = site_under(sites, site, function);
		site = *recent;
	}
	bool is_tail_call = len && stack->frames[len - 1].sp == sp;
	struct routine *caller = is_tail_call ? NULL
					      : layout_find_routine(thread->domain->space->layout,
								    return_address - 1, NULL);

	if (!caller || (site && site->function == caller->function))
		return site;
	return site_under(sites, site, catalog_function(thread->session->catalog, caller));
}

static void add(struct allocations *allocations, const struct heap_event *event)
{
	GArray *waiting = allocations->waiting;

	allocations->is_sorted &=
		!waiting->len ||
		g_array_index(waiting, struct heap_event, waiting->len - 1).ts_ns <= event->ts_ns;
	g_array_append_vals(waiting, event, 1);
}

/* A block is free from the start of the call, since another thread may have it before the end. */
static void add_free(struct thread *thread)
{
	struct allocation *call = &thread->allocation;

	if (call->old_block)
		add(thread->session->allocations,
		    &(struct heap_event){ HEAP_FREE, thread->domain->number, call->start_ns,
					  .addr = call->old_block });
	call->old_block = 0;
}

static void begin(struct thread *thread, const struct allocator *allocator,
		  const struct event *event, uint64_t sp)
{
	struct value_source source = describer_source(thread, sp);
	struct allocation *call = &thread->allocation;
	uint64_t words[G_N_ELEMENTS(convention.arguments) + 1] = { 0 };

	for (unsigned i = 0; i < allocator->argument_count; i++) {
		if (!values_read_register(&source, convention.arguments[i], &words[i + 1])) {
			thread->session->stats.lost++;
			return;
		}
	}
	*call = (struct allocation){ allocator,
				     sp,
				     event->value,
				     event->ts_ns,
				     words[allocator->old_block],
				     words[allocator->size],
				     .out_pointer = words[1] };
	if (allocator->count &&
	    __builtin_mul_overflow(call->size, words[allocator->count], &call->size))
		call->size = UINT64_MAX;
	if (allocator->size)
		call->site = find_site(thread, sp, event->value);
	else
		add_free(thread);
}

static bool read_block(struct thread *thread, uint64_t *block)
{
	const struct allocation *call = &thread->allocation;
	struct value_source source = describer_source(thread, call->sp);

	if (!values_read_register(&source, convention.result, block))
		return false;
	if (!call->allocator->has_out_pointer)
		return true;
	bool has_failed = (int)*block;

	*block = has_failed ? 0 : thread->values.words[VALUE_STORED];
	return has_failed || (source.regs ? memory_peek(source.tid, call->out_pointer, block,
							sizeof(*block)) == sizeof(*block)
					  : thread->values.present >> VALUE_STORED & 1);
}

static void complete(struct thread *thread, uint64_t ts_ns)
{
	const struct allocation *call = &thread->allocation;
	uint64_t block;

	if (!read_block(thread, &block)) {
		thread->session->stats.lost++;
		return;
	}
	/* A realloc that fails keeps its block, but one to no size frees it. */
	if (block || !call->size)
		add_free(thread);
	if (block)
		add(thread->session->allocations,
		    &(struct heap_event){ HEAP_ALLOCATE, thread->domain->number, ts_ns, block,
					  call->size, call->site });
}

/* Only the outermost allocator counts, since new calls malloc, and realloc may call both. */
void allocations_on_event(struct thread *thread, struct routine *routine, enum site_kind kind,
			  const struct event *event)
{
	struct allocation *call = &thread->allocation;
	uint64_t sp = pairing_level(&thread->pairing, kind == SITE_LAND ? event->value : event->sp);
	bool has_returned = kind == SITE_RETURN && sp == call->sp;
	bool is_another_call =
		kind == SITE_ENTRY && sp == call->sp && event->value != call->return_address;

	if (call->allocator && (has_returned || is_another_call || sp > call->sp ||
				(kind == SITE_LAND && sp == call->sp))) {
		if (has_returned && call->allocator->size)
			complete(thread, event->ts_ns);
		else if (call->allocator->size && kind != SITE_LAND)
			thread->session->stats.lost++;
		call->allocator = NULL;
	}
	if (!call->allocator && kind == SITE_ENTRY && routine->allocator)
		begin(thread, routine->allocator, event, sp);
	thread->pairing.has_no_shortcut = call->allocator;
}

void allocations_on_domain_end(const struct domain *domain)
{
	struct session *session = domain->session;

	if (session->allocations && domain->is_set_up)
		add(session->allocations,
		    &(struct heap_event){ HEAP_END, domain->number,
					  .ts_ns = clock_now(&session->clock) });
}

static int earliest_first(gconstpointer a, gconstpointer b)
{
	const struct heap_event *left = a, *right = b;

	return (left->ts_ns > right->ts_ns) - (left->ts_ns < right->ts_ns);
}

void allocations_settle(struct session *session, uint64_t ns)
{
	struct allocations *allocations = session->allocations;
	GHashTableIter threads;
	gpointer value;
	guint count = 0;

	if (!allocations || !allocations->waiting->len)
		return;
	for (g_hash_table_iter_init(&threads, session->threads);
	     g_hash_table_iter_next(&threads, NULL, &value);) {
		const struct thread *thread = value;

		if (thread->domain && thread->allocation.allocator && thread->allocation.old_block)
			ns = MIN(ns, thread->allocation.start_ns);
	}
	if (!allocations->is_sorted)
		g_array_sort(allocations->waiting, earliest_first);
	allocations->is_sorted = true;
	for (const struct heap_event *events = (struct heap_event *)allocations->waiting->data;
	     count < allocations->waiting->len && events[count].ts_ns < ns; count++)
		allocations->sink->heap(allocations->sink, &events[count]);
	g_array_remove_range(allocations->waiting, 0, count);
}

void allocations_report(struct session *session)
{
	struct catalog *catalog = session->catalog;
	bool has_allocator = false;

	if (!session->allocations)
		return;
	allocations_settle(session, UINT64_MAX);
	for (guint i = 0; i < catalog->routines->len; i++)
		has_allocator |= ((struct routine *)catalog->routines->pdata[i])->allocator != NULL;
	if (!has_allocator)
		omissions_add(catalog->omissions,
			      "no function is named malloc or the like, so no allocation was seen");
	if (!session->has_program)
		omissions_add(
			catalog->omissions,
			"the heap figures cover only the attached time, and no block from before it");
}
