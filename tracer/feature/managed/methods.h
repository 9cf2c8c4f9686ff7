/* The methods that a runtime announces by the addresses of their names, in one address space. */
#pragma once

#include "tracer/catalog/markers.h"
#include "tracer/feature/managed/method_names.h"
#include "tracer/state/thread.h"

struct methods *methods_new(const struct runtime *runtime, struct method_names *names);
void methods_free(struct methods *methods);
/* Opens or closes the call that the marker announces. */
void methods_pair(struct methods *methods, struct thread *thread, const struct marker *marker,
		  uint64_t sp, uint64_t subject, bool is_entry);
/* The thread is stopped where the runtime is about to free some names. */
void methods_forget_names(struct methods *methods, const struct thread *thread);
