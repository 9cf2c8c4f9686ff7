/*
 * What any code may ask of the run. No request waits. One that needs every thread stopped starts a
 * hold, and tracer/control does the work once the threads have arrived.
 */
#pragma once

#include "tracer/state/thread.h"

/* Has the planned changes of the loaded modules planted. */
void request_hold(struct address_space *space);
/* The same, and keeps the threads held until every address space that is leaving has left. */
void request_hold_for_detaches(struct address_space *space);
/* Has everything taken out, and the threads let go. */
void request_leave(struct address_space *space);
/* Leaves, says why, and marks the trace as partial. An attach that is under way fails. */
void request_give_up(struct address_space *space, const char *reason);
/* The same, for a program that is done with its own work, so the counts are still whole. */
void request_step_aside(struct address_space *space, const char *reason);
/* From now on each probe stops its thread, or, where that is ruled out, ctrace leaves. */
void request_drop_rings(struct address_space *space, const char *reason);
/* Gets ready for a seccomp filter, under which no call may be injected. */
void request_expect_filter(struct address_space *space);
/* Takes the jumps out of the function that holds `addr`. */
void request_demote(struct address_space *space, uint64_t addr);
/* Takes these routines' probes out of every process, for the rest of the run. */
void request_retire(struct run *run, const GPtrArray *routines);
/* Adds, or takes out, the probes of what is selected among the files so far. Returns how many. */
unsigned request_select(struct run *run, struct selection *selection, bool adds);
/* Has the features' next tick come after this round of draining. */
void request_tick(struct run *run);
/* Which descriptor WATCH_WRITE and WATCH_CLOSE are about. It may be WATCH_ANY_FD. */
void request_watch_descriptor(struct address_space *space, int fd);
/* Has a crash's stack taken at the fatal signal, and not at the exit that follows. */
void request_early_death_stack(struct address_space *space);
/* Has on_site called for all of this thread's sites, until it is no longer wanted. */
void request_every_site(struct thread *thread, const struct feature *feature, bool is_wanted);
