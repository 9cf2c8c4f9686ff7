/*
 * Where a function's first instructions put what it was passed. Debug information for unoptimised
 * code tells only where a parameter is after them.
 */
#pragma once

#include "disasm/decode/code.h"

#define PROLOGUE_FRAME (-2) /* in place of a register: the stack pointer at the entry */

enum origin_kind {
	ORIGIN_UNKNOWN,
	ORIGIN_REGISTER,
	ORIGIN_MEMORY, /* at an offset from what the register held */
};

/* What one byte was at the function's entry. */
struct byte_origin {
	uint8_t kind;
	bool is_low_bit; /* of that byte */
	int16_t reg;
	int32_t offset;
};

struct prologue;

/* Follows the code up to its first branch or call, or to `until` if that is sooner. */
struct prologue *prologue_follow(const struct code *code, struct extent function, uint64_t until);
void prologue_free(struct prologue *prologue);
/* How far from PROLOGUE_FRAME the stack or frame pointer is, once the frame is set up. */
bool prologue_frame_offset(const struct prologue *prologue, int reg, int64_t *offset);
/* What was first stored so far from PROLOGUE_FRAME. */
struct byte_origin prologue_stored(const struct prologue *prologue, int64_t offset);
/* What a byte of a register holds at `until`. */
struct byte_origin prologue_held(const struct prologue *prologue, int reg, unsigned byte);
