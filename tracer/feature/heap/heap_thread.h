/* What the parts of the heap feature keep of each thread, and what they share. */
#pragma once

#include "tracer/events/site_values.h"
#include "tracer/feature/heap/allocators.h"
#include "tracer/feature/heap/heap_queue.h"

/* The outermost call of an allocator on one thread, while it runs. */
struct allocation {
	const struct allocator *allocator; /* NULL if there is none */
	uint64_t sp;
	uint64_t return_address;
	uint64_t start_ns;
	uint64_t old_block; /* 0 once it has been freed */
	uint64_t resized_block; /* the same, but it stays */
	uint64_t size;
	uint64_t out_pointer;
	uint64_t inner_sp; /* of a call within it that stores a block for the same request */
	uint64_t inner_block;
	const struct heap_site *site;
	bool is_in_focus;
	bool is_presumed; /* its old block was taken for freed, before the end */
};

/* Likewise, of mmap and its kin. */
struct mapping_call {
	const struct allocator *allocator;
	uint64_t sp;
	uint64_t start_ns;
	uint64_t arguments[4];
	const struct heap_site *site;
	bool is_in_focus;
};

struct heap_thread {
	struct allocation allocation;
	struct mapping_call mapping;
	uint64_t latest_block;
	uint64_t exit_sp; /* at its call of exit(), or 0 */
};

struct allocations {
	const struct feature *feature;
	struct heap_queue queue;
	struct clock clock; /* never adjusted, since a step could put a free after a reuse */
	uint64_t settled_ns;
	struct heap_stacks *stacks;
	uint64_t lost;
	bool has_freed_wholesale;
};

static inline struct heap_thread *heap_thread_of(const struct allocations *allocations,
						 struct thread *thread)
{
	return FEATURE_STATE(allocations->feature, thread, struct heap_thread);
}
