/* Frames of code that has no unwind information at all. */
#pragma once

#include "disasm/decode/code.h"
#include "tracer/base/frame_rule.h"

/*
 * `start` is the function's, or 0. Unless the code shows where the caller is, the rule ends the
 * stack: following a register that may not be a frame pointer would skip frames or invent them.
 */
struct frame_rule bare_frames_rule(const struct code *code, uint64_t start, uint64_t vaddr,
				   bool is_return_address);
/* For code that has set up its frame pointer. */
extern const struct frame_rule bare_frames_chain;
/* For the calls that generated code makes, by its first word. It mostly keeps a frame pointer. */
const struct frame_rule *bare_frames_of_generated(uint64_t first_word);
