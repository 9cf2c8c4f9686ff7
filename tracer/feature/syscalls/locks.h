/*
 * Marks the futex calls that wait for a lock, and those that wake. Conditions, semaphores and joins
 * make the same calls, so a wait counts only inside one of the functions that take a lock.
 */
#pragma once

#include "tracer/state/thread.h"
#include "tracer/syscall/argument.h"

/* The lock that a thread is taking. */
struct taking {
	uint64_t lock;
	uint64_t level; /* of the function's entry; 0 if there is none */
	bool is_contended; /* the function is called only then, and may have lost its argument */
	bool has_waited;
};

struct locks;

struct locks *locks_new(void);
void locks_free(struct locks *locks);
void locks_on_module(struct locks *locks, struct module *module);
void locks_adjust_plan(const struct locks *locks, const struct routine *routine,
		       struct plan_request *request);
void locks_on_site(const struct locks *locks, struct taking *taking, struct thread *thread,
		   const struct site_hit *hit);
/* For the futex call that an attach has found the thread in. */
void locks_find_open(const struct locks *locks, struct taking *taking, const struct thread *thread);
/* Adds `lock` or `wakes` to the detail of a futex call's entry. */
void locks_mark(struct taking *taking, struct thread *thread, const struct syscall *call,
		uint64_t sp, GString *detail);
bool locks_are_known(const struct locks *locks);
