/* A sink that adds arguments, results and stacks to live calls, on their way to another. */
#pragma once

#include "tracer/live/model.h"

/* It does not own `next`. */
struct sink *describer_new(struct session *session, struct sink *next);
/* Where the values of the site that the thread has just passed are. `sp` is its frame's. */
struct value_source describer_source(const struct thread *thread, uint64_t sp);
/* Adds an omission for the modules whose calls lacked the DWARF that was wanted. */
void describer_report(struct session *session);
