/* A fast first look at one instruction: its length, and what it does to control flow. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum insn_kind {
	INSN_PLAIN,
	INSN_NOP,
	INSN_LANDING, /* must stay where it is, as the target of an indirect branch must */
	INSN_CALL,
	INSN_CALL_INDIRECT,
	INSN_JUMP,
	INSN_BRANCH, /* conditional */
	INSN_JUMP_INDIRECT,
	INSN_RETURN,
	INSN_SYSCALL,
	INSN_BREAKPOINT,
	INSN_HALT, /* never falls through */
	INSN_LOAD_SP,
	INSN_RING_REGISTER, /* reads or writes the register that locates a thread's ring */
};

struct insn {
	uint64_t vaddr;
	uint64_t target; /* of a direct branch, or of a PC-relative operand */
	uint32_t constant; /* an immediate or displacement that could be an absolute address */
	uint8_t len;
	uint8_t kind;
	uint8_t opcode_at; /* these three are offsets into the bytes, for the stub writer */
	uint8_t modrm_at;
	uint8_t relative_at;
	bool pc_relative : 1; /* a data operand, not a branch */
	bool takes_address : 1; /* computes its operand's address without reading it */
	bool stays : 1; /* must not share a window with other instructions */
	bool unlikely : 1; /* valid, but a sign of data */
	bool opens_exclusive : 1; /* a stop from here to the closing store makes that store fail */
	bool closes_exclusive : 1;
	bool saves_sp : 1; /* keeps the stack pointer for a later switch back */
};

struct abi {
	int elf_machine;
	unsigned jump_slot_relocation;
	unsigned got_relocation;
	unsigned irelative_relocation;
	unsigned relative_relocation;
	unsigned absolute_relocation;
	int stack_pointer; /* DWARF numbers */
	int frame_pointer;
	uint64_t callee_saved; /* a bit for each such register */
	int entry_cfa_offset;
	unsigned jump_len;
	unsigned disguised_jump_len;
	unsigned short_jump_len;
	unsigned short_jump_reach;
	unsigned trap_len;
	uint8_t trap[4];
	uint64_t jump_reach;
	bool reaches_data_further; /* so a stub need only be near its module's code */
	bool has_mapping_symbols; /* $x and $d mark where code and data start */
	int syscall_number; /* DWARF numbers again */
	int syscall_result;
	uint8_t syscall_arguments[6];
	long own_watched_syscall; /* these two are -2 if there is none */
	long dup2_syscall;
};

extern const struct abi insn_abi;

bool insn_decode(const uint8_t *bytes, uint64_t available, uint64_t vaddr, struct insn *insn);
/*
 * Convert between a DWARF register number and its bit in a set. The bit is 0 if no probe can record
 * the register.
 */
uint32_t insn_register_bit(uint64_t number);
uint64_t insn_register_of(uint32_t bits);
/* Whether a direct branch can be pointed at a stub just by changing its displacement. */
bool insn_reaches_far(const struct insn *insn);

static inline uint64_t insn_end(const struct insn *insn)
{
	return insn->vaddr + insn->len;
}

static inline bool insn_is_call(const struct insn *insn)
{
	return insn->kind == INSN_CALL || insn->kind == INSN_CALL_INDIRECT;
}

static inline bool insn_is_direct_jump(const struct insn *insn)
{
	return insn->kind == INSN_JUMP || insn->kind == INSN_BRANCH;
}

static inline bool insn_has_direct_target(const struct insn *insn)
{
	return insn_is_direct_jump(insn) || insn->kind == INSN_CALL;
}

static inline bool insn_falls_through(const struct insn *insn)
{
	return insn->kind != INSN_JUMP && insn->kind != INSN_JUMP_INDIRECT &&
	       insn->kind != INSN_RETURN && insn->kind != INSN_HALT;
}

static inline bool insn_is_filler(const struct insn *insn)
{
	return insn->kind == INSN_NOP || insn->kind == INSN_BREAKPOINT;
}
