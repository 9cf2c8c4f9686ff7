/* Gathers one thread's sampled stacks, and at its end hands them and its counts to the sink. */
#pragma once

#include "tracer/feature/sample/call_counts.h"

/* All zeroes is an empty one. */
struct thread_profile {
	struct call_counts counts;
	GHashTable *stacks;
	bool has_nameless; /* code, which a perf map may yet name */
};

/* Sampled time. */
struct profile_gaps {
	uint64_t unshown_ns; /* in no traced function */
	uint64_t nameless_ns; /* in generated code that has no name */
};

/* `frames` holds struct place, innermost first. */
void profile_add(struct thread_profile *profile, const GPtrArray *frames, uint64_t ns);
/* Clears it too. The address space must still have a thread. */
void profile_pass_on(struct thread_profile *profile, GHashTable *places,
		     struct address_space *space, struct task *task, struct profile_gaps *gaps);
