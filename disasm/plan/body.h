/* The instructions of one function that control flow really reaches. */
#pragma once

#include "disasm/decode/insn.h"
#include "disasm/decode/inspect.h"
#include "disasm/survey/survey.h"

#define NO_STEP UINT32_MAX

struct step {
	struct insn insn;
	uint64_t springboard; /* where the short jump that starts this window leads */
	uint32_t target; /* the step that a direct jump inside the function leads to */
	uint32_t first_source; /* the steps that jump here, as a list */
	uint32_t next_source;
	uint8_t padding; /* dead bytes that follow */
	uint8_t protection; /* enum protection */
	uint16_t sites; /* a bit for each enum site_kind */
	uint16_t marker;
	bool joined : 1; /* follows the step before it, padding aside */
	bool pinned : 1; /* must keep its address, so it can only start a window */
	bool overlapped : 1; /* shares bytes with another instruction */
	bool stays_inside : 1; /* an indirect jump that is a switch */
	bool wants_call : 1; /* a system call that is to be recorded */
	bool wants_result : 1;
	bool must_move : 1;
	bool moved : 1;
	bool starts_window : 1;
	bool is_sealed : 1; /* its window must not grow */
	bool is_trap : 1;
	bool is_glued : 1; /* moves only together with the step before it */
};

struct body {
	const struct survey *survey;
	uint32_t function;
	struct step *steps; /* sorted */
	uint32_t count;
	uint32_t entry;
	bool is_undecodable;
};

void body_clear(struct body *body);
bool body_holds(const struct body *body, uint64_t vaddr);
/* Copies the straight-line code that leads to a step, nearest first. Returns how many. */
size_t body_lead_up(const struct body *body, uint32_t index, bool past_targets,
		    struct insn lead_up[INSPECT_REACH]);
/* A probe between an exclusive load and its store fails the store, and so loops for ever. */
bool body_is_in_exclusive(const struct body *body, uint32_t index);
