/* Acts on the system calls that hidden sites watch. */
#pragma once

#include "tracer/state/thread.h"

/* `regs` are the program's just before the call, and may be changed. */
void watched_before(struct thread *thread, struct regs *regs, unsigned watches);
void watched_on_syscall_stop(struct thread *thread);
/* Goes on with the threads that were left waiting for a file to be planned. */
void watched_retry_all(const struct run *run);
