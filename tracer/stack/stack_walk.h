/* Unwinds a stopped thread, with whatever rules each loaded module has. */
#pragma once

#include "tracer/state/thread.h"

/* Reads the debug information that full stacks need, so that no stopped thread waits for that. */
void stack_walk_prepare(const struct catalog *catalog);
/* These return an array of struct unwound, innermost first. */
GArray *stack_walk(const struct thread *thread, unsigned max_frames);
GArray *stack_walk_from(const struct thread *thread, const struct regs *regs, bool is_at_entry,
			unsigned max_frames);
GArray *stack_walk_copy(const struct thread *thread, const struct regs *regs, GBytes *stack,
			bool is_at_entry, unsigned max_frames);
GArray *stack_walk_snapshot(const struct thread *thread, unsigned max_frames);
/* The rule for a frame in a module, for callers that unwind by rules alone. */
struct frame_rule stack_walk_rule(const struct module *module, uint64_t vaddr,
				  bool is_return_address);
/* The function that a frame is in, or NULL. `loaded` may be NULL. */
struct routine *stack_walk_routine(const struct loaded_modules *modules,
				   const struct unwound *frame, struct loaded_module **loaded);
