/* What one thread was doing when ctrace looked. */
#pragma once

#include "tracer/trace/sink.h"

struct thread_report {
	struct task task;
	const char *state;
	const char *syscall; /* NULL unless it is in one */
	char *detail; /* that call's arguments, or NULL */
	GArray *stack; /* struct stack_frame, innermost first */
	const char *lock; /* the name of what it waits for, or NULL */
	int waits_for; /* a tid, or 0 */
	bool is_deadlocked;
};
