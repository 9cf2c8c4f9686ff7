/* A stopped thread's stack, by libunwind-ptrace. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct unwound {
	uint64_t pc;
	uint64_t sp;
	bool is_return_address; /* so it may lie just past its function */
};

/* Caches what it learns, so it serves one address space while its modules stay put. */
struct unwinder;

struct unwinder *unwind_new(void);
void unwind_free(struct unwinder *unwinder);
/* Holds struct unwound, innermost first, as far as the stack could be followed. */
GArray *unwind_stack(struct unwinder *unwinder, int tid, unsigned max_frames);
