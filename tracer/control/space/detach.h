/* Puts an address space back as it was, and lets its threads go. */
#pragma once

#include "tracer/state/thread.h"

/* Frees each held thread. One that is parked, or waits in vfork, stays until it can be held too. */
void detach_space(struct address_space *space, struct thread *helper);
