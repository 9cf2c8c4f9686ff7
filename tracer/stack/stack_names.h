/*
 * A stopped thread's stack as people read it. Each function returns an array of struct stack_frame,
 * innermost first, whose names live as long as the catalog.
 */
#pragma once

#include "tracer/state/thread.h"

GArray *stack_names_of_thread(struct thread *thread);
/* Names an array of struct unwound, from its `first`. */
GArray *stack_names_of_frames(struct thread *thread, const GArray *frames, guint first);
/* The same for one, which is several where functions were inlined. */
GArray *stack_names_of_frame(struct thread *thread, const struct unwound *frame);
