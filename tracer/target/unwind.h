/*
 * A stopped thread's stack, by libunwind-ptrace. The caller supplies the unwind entries, since
 * libunwind would open modules by a path that may be deleted or in another namespace.
 */
#pragma once

#include <glib.h>

#include "tracer/base/frame_rule.h"
#include "tracer/target/regs.h"

struct unwound {
	uint64_t pc;
	uint64_t sp;
	bool is_return_address; /* so it may lie just past its function */
	bool is_signal_return; /* where a handler returns to */
	bool is_cut; /* it has a caller, which a copy or an unknown register hides */
};

/* The address of the .eh_frame entry that may cover `pc`, or 0. */
typedef uint64_t unwind_finder(const void *context, uint64_t pc);

/* For code that .eh_frame does not cover. A rule with no return address ends the stack. */
typedef bool unwind_rule_finder(const void *context, const struct unwound *frame,
				struct frame_rule *rule);

/* It caches what it learns, so it is valid for one address space until its modules change. */
struct unwinder;

struct unwinder *unwind_new(int memory, unwind_finder *find, unwind_rule_finder *find_rule,
			    const void *context);
void unwind_free(struct unwinder *unwinder);
/*
 * Holds struct unwound, innermost first, as far as the stack could be followed. A thread that has
 * run on since is followed within `stack`, a copy from the word at its stack pointer; otherwise
 * that is NULL. A thread at a function's entry needs no rules to reach its caller.
 */
GArray *unwind_stack(struct unwinder *unwinder, int tid, const struct regs *regs, GBytes *stack,
		     bool is_at_entry, unsigned max_frames);

static inline bool unwind_is_cut(const GArray *frames)
{
	return !frames->len || g_array_index(frames, struct unwound, frames->len - 1).is_cut;
}
