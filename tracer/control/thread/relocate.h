/* Moves stopped threads between the original code and the stubs. */
#pragma once

#include "tracer/state/thread.h"

/* Finishes the probe, if the thread is in the recorder. True if `regs` changed. */
bool relocate_leave_recorder(struct thread *thread, struct regs *regs);
/* Fires the probes that are left before a system call, if it is among those, and leaves the stub.
 */
void relocate_skip_to_syscall(struct thread *thread, struct regs *regs);
/* Serves a thread that has asked for a stop through its ring. It does nothing to any other. */
void relocate_answer_stop_request(struct thread *thread);
/* Puts each held thread, and each signal frame, where the planted probes need it. */
void relocate_all(struct address_space *space);

/*
 * Go preempts only at an address of its own, so a hot loop that cannot be stepped out of its stubs
 * would hold up the collector for ever. This takes a thread back from an entry's unfinished probe.
 */
void relocate_undo_go_entry(struct thread *thread, struct regs *regs);
