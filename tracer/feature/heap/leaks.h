/* Notes what threads hold as they end, and has an address space scanned at its exit or detach. */
#pragma once

#include "tracer/feature/heap/heap_thread.h"

/* These two are for the entry of exit(). */
void leaks_capture_exit_call(struct capture *capture);
void leaks_on_exit_call(struct allocations *allocations, struct thread *thread, uint64_t sp);
/* `knows_all` is false if the address space may have blocks that were not seen. */
void leaks_on_exiting(struct allocations *allocations, struct thread *thread, bool knows_all);
/* Every thread is held, and its ring drained. */
void leaks_on_detach(struct allocations *allocations, struct address_space *space, bool knows_all);
void leaks_on_space_end(struct allocations *allocations, const struct address_space *space);
