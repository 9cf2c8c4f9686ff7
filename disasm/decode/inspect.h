/* Analysis that needs operands, which Capstone decodes. Each thread needs its own inspector. */
#pragma once

#include "disasm/decode/code.h"
#include "disasm/decode/insn.h"
#include "disasm/decode/jump_offset.h"

/* How many earlier instructions an analysis looks at. */
#define INSPECT_REACH 16
#define SYSCALL_UNKNOWN (-1)

struct inspector;

enum jump_origin {
	JUMP_POINTER, /* loaded whole, so each target's address is stored somewhere */
	JUMP_COMPUTED,
	JUMP_LABEL, /* one address, taken just before */
	JUMP_FROM_LABEL, /* computed, from that address */
	JUMP_SLOT, /* loaded from that address */
};

/* The instructions that prologues and epilogues are made of. */
enum frame_step {
	FRAME_NONE,
	FRAME_GROW,
	FRAME_POINT, /* sets the frame pointer */
	FRAME_SAVE, /* stores it */
	FRAME_RELEASE, /* gives back stack space */
	FRAME_POP,
};

struct inspector *inspect_new(void);
void inspect_free(struct inspector *inspector);
/* Capstone's. Another may give other answers. */
int inspect_version(void);

/* Whether Capstone, if it knows the instruction, finds the same length and kind. */
bool inspect_confirms(struct inspector *inspector, const struct code *code,
		      const struct insn *insn);
/* `lead_up` is the code before the instruction, nearest first. */
enum jump_origin inspect_jump(struct inspector *inspector, const struct code *code,
			      const struct insn *jump, const struct insn *lead_up, size_t count,
			      uint64_t *label);
/* No branch may lead into `lead_up`, other than to its first instruction. */
struct jump_offset inspect_offset(struct inspector *inspector, const struct code *code,
				  const struct insn *jump, const struct insn *lead_up,
				  size_t count);
long inspect_syscall_number(struct inspector *inspector, const struct code *code,
			    const struct insn *lead_up, size_t count);
enum frame_step inspect_frame_step(struct inspector *inspector, const struct code *code,
				   const struct insn *insn);
