#include "tracer/feature/heap/allocations.h"

#include "tracer/feature/heap/heap_stacks.h"
#include "tracer/feature/heap/own_allocators.h"
#include "tracer/image/convention.h"
#include "tracer/target/proc/memory.h"

enum {
	/* If more events than this wait for a realloc to end, it is taken to have succeeded. */
	MAX_WAITING = 1 << 18,
	STRING_STEP = 1024, /* divides every page size */
};

struct allocations *allocations_new(const struct feature *feature, struct run *run, bool scans)
{
	struct allocations *allocations = g_new(struct allocations, 1);

	*allocations = (struct allocations){
		.feature = feature,
		.clock = run->clock,
		.stacks = heap_stacks_new(),
	};
	heap_queue_init(&allocations->queue, run->calls.sink, scans);
	return allocations;
}

void allocations_free(struct allocations *allocations)
{
	if (!allocations)
		return;
	heap_stacks_free(allocations->stacks);
	heap_queue_clear(&allocations->queue);
	g_free(allocations);
}

static struct allocation *running_in(const struct allocations *allocations, struct thread *thread)
{
	return &heap_thread_of(allocations, thread)->allocation;
}

static uint64_t mark_pool(const struct allocation *call, uint64_t block)
{
	return call->allocator->own ? block | HOLDINGS_IN_POOL : block;
}

/* A block is free from the start of the call, since another thread may have it before the end. */
static void add_free(struct allocations *allocations, struct thread *thread,
		     struct allocation *call)
{
	bool is_temporary = call->old_block == heap_thread_of(allocations, thread)->latest_block;

	if (call->old_block)
		heap_queue_add(&allocations->queue,
			       &(struct heap_event){
				       HEAP_FREE, thread->space->number, call->start_ns,
				       mark_pool(call, call->old_block),
				       .size = is_temporary ? LIFE_TEMPORARY : LIFE_LONGER });
	call->old_block = 0;
}

/* The size of a copy of at most `limit` characters, with its NUL. The thread is stopped. */
static bool measure_string(int tid, uint64_t addr, uint64_t limit, uint64_t *size)
{
	char part[STRING_STEP];
	uint64_t len = 0;

	for (bool has_ended = !addr; !has_ended && len < limit;) {
		size_t wanted = MIN(STRING_STEP - (addr + len) % STRING_STEP, limit - len);

		if (memory_peek(tid, addr + len, part, wanted) != wanted)
			return false;
		len += strnlen(part, wanted);
		has_ended = memchr(part, 0, wanted);
	}
	*size = len + 1;
	return true;
}

/* `call` has its allocator and its stack pointer. */
static bool read_arguments(const struct thread *thread, struct allocation *call)
{
	const struct allocator *allocator = call->allocator;
	struct value_source source = site_values_of(thread, call->sp);
	uint64_t words[G_N_ELEMENTS(convention.arguments) + 1] = { 0 };

	if (allocator->own)
		return own_allocators_read(allocator->own, source,
					   allocator->kind == FREES ? &call->old_block
								    : &call->size);
	for (unsigned left = allocators_arguments(allocator); left; left &= left - 1) {
		unsigned number = __builtin_ctz(left);

		if (!value_source_word(&source, convention.arguments[number - 1], &words[number]))
			return false;
	}
	call->old_block = call->resized_block = words[allocator->old_block];
	call->size = words[allocator->size];
	call->out_pointer = words[1];
	if (allocator->count &&
	    __builtin_mul_overflow(call->size, words[allocator->count], &call->size))
		call->size = UINT64_MAX;
	if (allocator->string)
		return source.regs &&
		       measure_string(source.tid, words[allocator->string],
				      allocator->size ? call->size : UINT64_MAX, &call->size);
	return allocator->kind != UNREADABLE;
}

/* A ring keeps one pointer, so an inner call's probes take the block from the outer one's. */
static void begin_inner(const struct thread *thread, struct allocation *running,
			struct allocation *call)
{
	if (running->allocator->kind == STORES_BLOCK && call->allocator->kind == STORES_BLOCK &&
	    read_arguments(thread, call) &&
	    (call->out_pointer == running->out_pointer || call->size == running->size))
		running->inner_sp = call->sp;
}

/*
 * Only the outermost allocator counts, since new calls malloc, and realloc may call it too. A free
 * counts anywhere: a handler of new's releases real blocks, and a block cannot be freed twice.
 */
static void begin(struct allocations *allocations, struct thread *thread, struct allocation call)
{
	struct allocation *running = running_in(allocations, thread);
	enum allocator_kind kind = call.allocator->kind;

	if (kind == STARTS_THROW) {
		running->allocator = NULL;
	} else if (kind == FREES_WHOLESALE) {
		allocations->has_freed_wholesale = true;
	} else if (kind != FREES && running->allocator) {
		begin_inner(thread, running, &call);
	} else if (!read_arguments(thread, &call)) {
		allocations->lost++;
	} else if (kind == FREES) {
		add_free(allocations, thread, &call);
	} else {
		call.is_in_focus = heap_stacks_find(allocations->stacks, thread, call.sp,
						    call.return_address, &call.site);
		*running = call;
		thread->stream.out_pointer = call.out_pointer;
		/* If the return brings no result, the last one must not stand in for it. */
		thread->stream.values.present &=
			~(insn_register_bit(convention.result) | 1U << VALUE_STORED);
	}
}

/* What a return's probe has read through the out pointer, or 0. */
static uint64_t recorded_block(const struct thread *thread, uint64_t sp)
{
	const struct recorded_values *values = site_values_of(thread, sp).recorded;

	return values && values->present >> VALUE_STORED & 1 ? values->words[VALUE_STORED] : 0;
}

static bool read_stored_block(const struct thread *thread, const struct allocation *call,
			      uint64_t *block)
{
	if (thread->stream.regs_at_site)
		return memory_peek(thread->tid, call->out_pointer, block, sizeof(*block)) ==
		       sizeof(*block);
	*block = recorded_block(thread, call->sp) ?: call->inner_block;
	return *block || !call->size;
}

/* The block is 0 if the call has failed. */
static bool read_block(const struct thread *thread, const struct allocation *call, uint64_t *block)
{
	struct value_source source = site_values_of(thread, call->sp);
	enum allocator_kind kind = call->allocator->kind;
	uint64_t result;

	*block = 0;
	if (kind == ALLOCATES_FOR_ITSELF)
		return true;
	if (!value_source_word(&source, convention.result, &result))
		return false;
	if (kind == STORES_BLOCK)
		return (int)result || read_stored_block(thread, call, block);
	if (kind == RETURNS_BLOCK)
		*block = result;
	else if (result >= call->size)
		*block = call->resized_block;
	return true;
}

static void complete(struct allocations *allocations, struct thread *thread,
		     struct allocation *call, uint64_t ts_ns)
{
	uint64_t block;

	if (!read_block(thread, call, &block)) {
		allocations->lost++;
		return;
	}
	/* A realloc that fails keeps its block, but one to no size frees it. */
	if (block || !call->size || call->allocator->frees_on_failure)
		add_free(allocations, thread, call);
	else if (call->is_presumed)
		allocations->lost++;
	if (block)
		heap_thread_of(allocations, thread)->latest_block = block;
	if (block && call->is_in_focus)
		heap_queue_add(&allocations->queue,
			       &(struct heap_event){ HEAP_ALLOCATE, thread->space->number, ts_ns,
						     mark_pool(call, block), call->size,
						     call->site });
}

void allocations_on_site(struct allocations *allocations, struct thread *thread,
			 const struct site_hit *hit, const struct allocator *allocator)
{
	struct allocation *call = running_in(allocations, thread);
	enum site_kind kind = hit->kind;
	uint64_t ts_ns = clock_convert(&allocations->clock, hit->ticks);
	uint64_t sp =
		pairing_level(&thread->stream.pairing, kind == SITE_LAND ? hit->value : hit->sp);
	bool has_returned = kind == SITE_RETURN && sp == call->sp;
	bool is_another_call =
		kind == SITE_ENTRY && sp == call->sp && hit->value != call->return_address;

	if (call->allocator && kind == SITE_RETURN && sp == call->inner_sp)
		call->inner_block = recorded_block(thread, sp) ?: call->inner_block;
	if (call->allocator && (has_returned || is_another_call || sp > call->sp ||
				(kind == SITE_LAND && sp == call->sp))) {
		if (has_returned)
			complete(allocations, thread, call, ts_ns);
		else if (kind != SITE_LAND)
			allocations->lost++;
		call->allocator = NULL;
	}
	if (kind == SITE_ENTRY && allocator && allocator->kind < ENDS_PROGRAM)
		begin(allocations, thread,
		      (struct allocation){ allocator, sp, hit->value, .start_ns = ts_ns });
}

void allocations_on_space_end(struct allocations *allocations, const struct address_space *space)
{
	heap_queue_add(&allocations->queue,
		       &(struct heap_event){ HEAP_END, space->number,
					     .ts_ns = clock_now(&allocations->clock) });
}

void allocations_pass_on(struct allocations *allocations, const struct run *run)
{
	GHashTableIter threads;
	gpointer value;
	uint64_t ns = allocations->settled_ns;

	allocations->settled_ns = clock_now(&allocations->clock);
	if (!allocations->queue.waiting->len)
		return;
	for (g_hash_table_iter_init(&threads, run->threads);
	     g_hash_table_iter_next(&threads, NULL, &value);) {
		struct thread *thread = value;
		struct allocation *call = running_in(allocations, thread);

		if (!thread->space || !call->allocator || !call->old_block)
			continue;
		call->is_presumed =
			allocations->queue.waiting->len > MAX_WAITING && call->start_ns < ns;
		if (call->is_presumed)
			add_free(allocations, thread, call);
		else
			ns = MIN(ns, call->start_ns);
	}
	heap_queue_pass_on(&allocations->queue, ns);
}

uint64_t allocations_finish(struct allocations *allocations, struct omissions *omissions)
{
	heap_queue_pass_on(&allocations->queue, UINT64_MAX);
	heap_stacks_report(allocations->stacks, omissions);
	if (allocations->has_freed_wholesale)
		omissions_add(
			omissions,
			"the blocks that mi_heap_destroy freed all at once are still counted as live, so the peak and the leak may be too high");
	return allocations->lost;
}
