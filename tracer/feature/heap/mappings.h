/* Follows mmap, mremap and munmap: those of allocators, and those that a program makes itself. */
#pragma once

#include "tracer/feature/heap/heap_thread.h"

/* As allocations_on_site(). */
void mappings_on_site(struct allocations *allocations, struct thread *thread,
		      const struct site_hit *hit, const struct allocator *allocator);
