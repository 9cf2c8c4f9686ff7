/* Keeps each thread's count of the time that tracing has cost it. */
#pragma once

#include "tracer/state/thread.h"

/* The thread has stopped for ctrace. If it was asleep anyway, say so with overhead_excuse(). */
void overhead_on_stop(struct thread *thread, uint64_t seen_ns);
void overhead_excuse(struct thread *thread, const struct regs *regs);
/* It stopped at a breakpoint in `routine`, whose stub will now write a record or not. */
void overhead_on_trap(struct thread *thread, struct routine *routine, bool will_record);
void overhead_on_resume(struct thread *thread);
/* A thread that was stalled is running again at `ts_ns`. */
void overhead_end_stall(struct thread *thread, uint64_t ts_ns);
/* Adds an omission for each function whose breakpoints cost real time. */
void overhead_name_traps(struct run *run);
