#include "tracer/feature/heap/mappings.h"

#include <sys/mman.h>
#include <unistd.h>

#include "tracer/feature/heap/heap_stacks.h"
#include "tracer/image/convention.h"

static uint64_t in_whole_pages(uint64_t size)
{
	uint64_t page = getpagesize();

	return (size + page - 1) / page * page;
}

static void begin(struct allocations *allocations, struct thread *thread, struct mapping_call *call,
		  uint64_t return_address)
{
	struct value_source source = site_values_of(thread, call->sp);

	for (size_t i = 0; i < G_N_ELEMENTS(call->arguments); i++)
		value_source_word(&source, convention.arguments[i], &call->arguments[i]);
	if (call->allocator->kind != UNMAPS &&
	    !heap_thread_of(allocations, thread)->allocation.allocator)
		call->is_in_focus = heap_stacks_find(allocations->stacks, thread, call->sp,
						     return_address, &call->site);
	thread->stream.values.present &= ~insn_register_bit(convention.result);
}

static void unmap(struct allocations *allocations, const struct thread *thread, uint64_t addr,
		  uint64_t size, uint64_t ts_ns)
{
	uint32_t space = thread->space->number;

	holdings_note_mapping(heap_queue_holdings(&allocations->queue, space), addr, addr + size,
			      false);
	heap_queue_add(&allocations->queue,
		       &(struct heap_event){ HEAP_UNMAP, space, ts_ns, addr, .size = size });
}

/* Memory with no access is only a reservation. What a remapping moves is taken to be anonymous. */
static void complete(struct allocations *allocations, struct thread *thread,
		     const struct mapping_call *call, uint64_t ts_ns)
{
	struct value_source source = site_values_of(thread, call->sp);
	enum allocator_kind kind = call->allocator->kind;
	const uint64_t *arguments = call->arguments;
	uint64_t addr, size = in_whole_pages(arguments[kind == REMAPS ? 2 : 1]);
	uint32_t space = thread->space->number;

	if (!value_source_word(&source, convention.result, &addr) || (int)addr == -1)
		return;
	if (kind != MAPS || arguments[3] & MAP_FIXED)
		unmap(allocations, thread, arguments[0], in_whole_pages(arguments[1]),
		      call->start_ns);
	if (kind == UNMAPS)
		return;
	bool is_anonymous = kind == REMAPS || arguments[3] & MAP_ANONYMOUS;

	holdings_note_mapping(heap_queue_holdings(&allocations->queue, space), addr, addr + size,
			      heap_thread_of(allocations, thread)->allocation.allocator);
	if (call->is_in_focus && is_anonymous && (kind == REMAPS || (int)arguments[2] != PROT_NONE))
		heap_queue_add(&allocations->queue, &(struct heap_event){ HEAP_MAP, space, ts_ns,
									  addr, size, call->site });
}

void mappings_on_site(struct allocations *allocations, struct thread *thread,
		      const struct site_hit *hit, const struct allocator *allocator)
{
	struct mapping_call *call = &heap_thread_of(allocations, thread)->mapping;
	uint64_t ts_ns = clock_convert(&allocations->clock, hit->ticks);
	uint64_t sp = pairing_level(&thread->stream.pairing, hit->sp);
	bool has_returned = hit->kind == SITE_RETURN && sp == call->sp;

	if (call->allocator && has_returned)
		complete(allocations, thread, call, ts_ns);
	if (has_returned || sp > call->sp)
		call->allocator = NULL;
	if (hit->kind != SITE_ENTRY || !allocator || allocator->kind < MAPS ||
	    (call->allocator && sp < call->sp))
		return;
	*call = (struct mapping_call){ allocator, sp, .start_ns = ts_ns };
	begin(allocations, thread, call, hit->value);
}
