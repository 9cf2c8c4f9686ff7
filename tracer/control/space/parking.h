/*
 * A hold takes time for each thread that it stops, and most threads of a crowd are asleep. So they
 * are seen to beforehand, a few at a time, and sent back to sleep under PTRACE_SYSCALL. Such a
 * thread is parked: it can run no code without a stop, so a hold need not wake it. It need not be
 * moved either, since a system call and the instruction after it are never inside a jump.
 */
#pragma once

#include "tracer/state/thread.h"

/* Interrupts the next few threads, once the last few are settled. True when it is through. */
bool parking_advance(struct address_space *space);
/* For a pause outside a hold, before the thread is resumed. */
void parking_on_pause(struct thread *thread, const struct regs *regs);
/* For each stop, before anything else. True if the thread has been resumed. */
bool parking_on_stop(struct thread *thread, const struct stop *stop);
/* Has a few of the parked threads run or pause as any other would. False if there were none. */
bool parking_end_some(struct address_space *space);
bool parking_has_any(const struct address_space *space);
