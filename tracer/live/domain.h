/*
 * Work that needs every thread of an address space stopped. Nothing here waits: a request starts a
 * hold, the threads arrive one by one through the wait loop, and domain_attend() then does the
 * work.
 */
#pragma once

#include "tracer/live/model.h"

/* Takes over the space, which may be NULL. A domain is freed when its last thread has gone. */
struct domain *domain_new(struct session *session, struct space *space);
void domain_hold(struct domain *domain);
void domain_leave(struct domain *domain);
/* Leaves, and says why. */
void domain_give_up(struct domain *domain, const char *reason);
/* The same, for a program that is done with its own work, so the counts are still whole. */
void domain_step_aside(struct domain *domain, const char *reason);
/* From now on each probe stops its thread, or, where that is ruled out, ctrace leaves. */
void domain_drop_rings(struct domain *domain, const char *reason);
/* Gets ready for a seccomp filter, under which no call may be injected. */
void domain_expect_filter(struct domain *domain);
/* Takes the jumps out of the function that holds `addr`. */
void domain_demote(struct domain *domain, uint64_t addr);

void domain_on_pause(struct thread *thread);
/* Does what is due once all the threads are held. It may free the domain. */
void domain_attend(struct domain *domain);
