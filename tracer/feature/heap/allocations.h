/* Turns the calls of allocators into heap events. */
#pragma once

#include "tracer/feature/heap/heap_thread.h"

/* It keeps each thread's allocation in progress in the state that `feature` has there. */
struct allocations *allocations_new(const struct feature *feature, struct run *run, bool scans);
void allocations_free(struct allocations *allocations);
/* `allocator` is the one that the site is in, or NULL. */
void allocations_on_site(struct allocations *allocations, struct thread *thread,
			 const struct site_hit *hit, const struct allocator *allocator);
void allocations_on_space_end(struct allocations *allocations, const struct address_space *space);
/* Every ring has been drained since the last call. Passes on what nothing can now come before. */
void allocations_pass_on(struct allocations *allocations, const struct run *run);
/* Passes on the rest, and returns how many calls of allocators were lost. */
uint64_t allocations_finish(struct allocations *allocations, struct omissions *omissions);
