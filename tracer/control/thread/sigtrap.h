/*
 * A breakpoint that is hit while SIGTRAP is blocked or ignored makes the kernel unblock it and
 * reset its action. This keeps what the program set, and puts it back. The mask goes back at once.
 * The action goes back only when it is about to matter, since that takes an injected call.
 */
#pragma once

#include "tracer/state/thread.h"

bool sigtrap_is_blocked(const struct thread *thread);
void sigtrap_read_mask(struct thread *thread);
/* Unless it is known already. The thread must be paused. */
void sigtrap_read_action(struct thread *thread);
void sigtrap_undo_breakpoint(struct thread *thread);
void sigtrap_restore_action(struct thread *thread, struct injector *injector);
void sigtrap_note_exec(struct process *process);
/* Around the program's own sigaction(SIGTRAP). */
void sigtrap_before_sigaction(struct thread *thread, const struct regs *regs);
void sigtrap_after_sigaction(struct thread *thread, const struct regs *regs);
/* A handler's mask ends with a sigreturn or a longjmp, so its system calls are followed. */
void sigtrap_enter_handler(struct thread *thread);
void sigtrap_after_syscall(struct thread *thread);
