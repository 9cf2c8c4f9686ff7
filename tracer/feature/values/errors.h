/* The errno of a thread that has just returned from the C library. */
#pragma once

#include "tracer/state/thread.h"

/* At a stop, it also tells the thread's probes where to find errno from then on. */
bool errors_read(struct thread *thread, const struct module *library,
		 const struct value_source *source, int *code);
