/*
 * An engine lets other threads into new code a moment before it names it in its perf map. So from
 * the end of the compilation until the probes are in, a breakpoint turns them back at the door.
 */
#pragma once

#include "tracer/live/model.h"

struct guards;

void guards_free(struct guards *guards);
/* A compilation starts, and will store its code's address at `result`. */
void guards_expect(struct thread *thread, uint64_t sp, uint64_t result);
/* That compilation has succeeded, and the thread is stopped. */
void guards_post(struct thread *thread, uint64_t sp);
/* Corrects code that was read from `addr`. False if it has no guard. */
bool guards_see_through(const struct domain *domain, uint64_t addr, uint8_t *bytes);

void guards_lift(struct domain *domain, uint64_t addr);
/* For one that probes have been written over. */
void guards_forget(struct domain *domain, uint64_t addr);
/* Every thread must be held. `only_if_known` spares the code that the perf map has yet to name. */
void guards_lift_all(struct domain *domain, bool only_if_known);
/* Whether the breakpoint at `addr` is a guard, or was one. If so, the thread tries again there. */
bool guards_turn_back(struct thread *thread, uint64_t addr);
