/* The stack of an allocation: the thread's open calls, and the direct caller of each. */
#pragma once

#include "tracer/live/model.h"
#include "tracer/trace/heap_sites.h"

/* `sp` and `return_address` are those at the allocator's entry. NULL if nothing is known. */
const struct heap_site *heap_stacks_find(struct heap_sites *sites, struct thread *thread,
					 uint64_t sp, uint64_t return_address);
void heap_stacks_report(const struct session *session);
