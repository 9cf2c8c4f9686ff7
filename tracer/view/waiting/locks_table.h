/* What is known of each contended lock, and how it is printed. */
#pragma once

#include "tracer/view/view.h"

struct lock_stack {
	const struct function *function;
	const struct lock_stack *caller;
};

struct lock_key {
	uint64_t address;
	int pid;
};

struct lock {
	struct lock_key key;
	char *name; /* or NULL */
	uint64_t waits;
	uint64_t waited_ns;
	uint64_t max_ns;
	GHashTable *waiters; /* these two go from a stack to its nanoseconds */
	GHashTable *holders;
};

/* A stack may be NULL. A thread that is woken may have to wait again, which is not `is_new`. */
void locks_table_add(struct lock *lock, const struct lock_stack *waiter, uint64_t ns, bool is_new);
void locks_table_blame(struct lock *lock, const struct lock_stack *holder, uint64_t ns);
void locks_table_free(struct lock *lock);
void locks_table_print(struct output *output, const struct view_options *options, GList *locks);
