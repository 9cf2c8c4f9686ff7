/* Names the frames that libunwind finds. The thread must be stopped. */
#pragma once

#include "tracer/live/model.h"
#include "tracer/target/unwind.h"

struct unwinder *stacks_new_unwinder(const struct space *space);
/* Opens the calls that were under way at an attach. The probes must be planted. */
void stacks_open_frames(struct thread *thread, struct unwinder *unwinder);
/* Holds struct stack_frame, whose names live as long as the catalog. */
GArray *stacks_describe(struct thread *thread);
