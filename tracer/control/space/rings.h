/* Gives an address space its pool of rings, and each thread one of those. The thread is paused. */
#pragma once

#include "tracer/state/thread.h"

/* Maps the pool. That takes a descriptor for a moment, so every thread must be still. */
void rings_share(struct thread *helper);
/* Maps the control page and the pool, unless it has them. With no pool it goes on by breakpoints.
 */
bool rings_set_up(struct thread *helper, GError **error);
bool rings_grow_pool(struct thread *helper, unsigned capacity, GError **error);
/* Notes a seccomp filter that a call of the recorder's could offend. */
void rings_check_filter(struct thread *thread);
/* Gives it a ring of its own, if it lacks one. */
void rings_give(struct thread *thread, bool is_idle);
/* No probe has seen its snapshot's system call begin, so none can copy what that writes. */
void rings_note_call(struct thread *thread);
void rings_clear_register(struct thread *thread);
/* For a ring that has not been used. */
void rings_take_back(struct thread *thread);
