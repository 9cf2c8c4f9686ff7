/*
 * The addresses at which signal handlers will resume. Frames are found by their shape, since code
 * without unwind entries would stop an unwinder. Frames of handlers that have returned may be found
 * too, which is harmless.
 */
#pragma once

#include <glib.h>
#include <stdint.h>

#include "tracer/target/regs.h"

#define SIGNAL_FRAMES_REACH (256U << 10)

/* Returns the address that the frame is to hold. */
typedef uint64_t signal_frames_visitor(void *context, uint64_t pc);

/* The stack from the word that holds `sp`, to its mapping's end or SIGNAL_FRAMES_REACH. */
GBytes *signal_frames_copy_stack(int memory, const GArray *maps, uint64_t sp);
bool signal_frames_are_in(GBytes *stack);

/* Searches the stack above `sp`, and the stacks that its frames interrupted. */
void signal_frames_visit(int memory, const GArray *maps, uint64_t sp, signal_frames_visitor *visit,
			 void *context);

/* Searches all the memory that could be a stack. False, at once, if there is too much. */
bool signal_frames_visit_all(int memory, const GArray *maps, signal_frames_visitor *visit,
			     void *context);

/* The frame of the handler whose stack pointer is `sp`, at its start or as it returns. */
bool signal_frames_read(int memory, uint64_t sp, struct signal_frame *frame);
void signal_frames_set_pc(int memory, uint64_t sp, const struct signal_frame *frame, uint64_t pc);
