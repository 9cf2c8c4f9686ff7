/* Which thread each sleeper waits for, from what the C library keeps in its locks. */
#pragma once

#include "tracer/patch/injected.h"
#include "tracer/syscall/argument.h"
#include "tracer/trace/thread_report.h"

/* For the threads of one process and the calls that they are in: sets what each waits for. */
void owners_find(const struct injected *injected, struct thread_report *reports,
		 const struct syscall *calls, size_t count);
