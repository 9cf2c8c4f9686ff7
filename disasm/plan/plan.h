/* How one function is probed. A plan holds no load address, so processes share it. */
#pragma once

#include "disasm/decode/code.h"
#include "disasm/decode/insn.h"
#include "disasm/site.h"

enum probe_mode {
	PROBES_AUTO,
	PROBES_TRAP,
	PROBES_JUMP,
};

enum refusal {
	REFUSE_NONE,
	REFUSE_TOO_SHORT,
	REFUSE_BRANCH_INSIDE,
	REFUSE_UNMOVABLE,
	REFUSE_TRAPS_ONLY,
	REFUSE_UNDECODABLE,
	REFUSE_OVERLAP,
	REFUSE_SIGNAL_RETURN,
	REFUSE_NOT_CALLED,
	REFUSE_MAY_BE_DATA,
	REFUSE_TAIL_CALLEE,
	REFUSE_RSEQ,
	REFUSE_CANCELLATION,
	REFUSE_CHECKSUM,
	REFUSE_COUNT,
};

/* Which sites get probes. Those that ctrace itself needs, the hidden sites, always do. */
enum coverage {
	COVER_HIDDEN,
	COVER_EXITS,
	COVER_CALLS,
};

/* What a function's probes have to do with the gate, which is closed outside the focus. */
enum gating {
	GATING_NONE,
	GATING_PASSES,
	GATING_WAITS,
	GATING_OPENS,
};

/* Sets of registers, by insn_register_bit(), and recipes or 0. A site that stops needs none. */
struct capture {
	uint32_t at_entry;
	uint32_t at_return;
	uint32_t entry_recipe;
	uint32_t return_recipe;
	bool stops_at_entry;
	bool stops_at_return;
	bool has_out_pointer; /* the first argument points to where the real result is stored */
};

/* A probed place that is not a function's entry or exit, such as a USDT probe. */
struct marker_site {
	uint64_t vaddr;
	uint32_t number;
	uint32_t registers; /* to be recorded, as in a capture */
	uint32_t recipe;
	bool is_at_returns; /* of the function, wherever `vaddr` is */
	bool stops;
};

struct plan_request {
	uint32_t function;
	uint32_t number; /* unique in the trace; goes into site ids */
	enum coverage coverage;
	enum probe_mode probe_mode;
	bool only_counts; /* entries and tail calls add to a table, and returns have no probes */
	bool counts_loops;
	unsigned watches;
	enum gating gating; /* these three change only numbers in the stub, and not its layout */
	uint32_t call_recipe; /* set under WATCH_ARGUMENTS */
	uint32_t result_recipe;
	struct capture capture;
	const GArray *markers; /* struct marker_site; may be NULL, and must outlive the plan */
};

#define NO_REDIRECT UINT32_MAX

/* An instruction that runs in the stub. A window is a run of them, behind one patch. */
struct moved {
	struct insn insn;
	uint32_t redirect; /* the moved instruction that a direct jump now leads to */
	uint32_t probes_at; /* offsets in the stub */
	uint32_t after_entry_at;
	uint32_t copy_at;
	uint16_t sites;
	uint16_t marker; /* in the request */
	int16_t springboard; /* how far off the jump lies, if there is room only for a short one */
	bool starts_window : 1;
	bool is_trap : 1;
	bool skips_entry : 1; /* a loop back to the first instruction is not a call */
	bool in_place : 1; /* only its displacement changes */
};

/* What a thread at one offset of the stub is doing, in terms of the original code. */
struct stub_mark {
	uint64_t vaddr;
	uint32_t offset;
	uint16_t pushed; /* bytes to pop when moving the thread back to the previous mark */
	bool in_probe : 1;
	bool is_finishing : 1; /* only pops are left, so move the thread on to the end of them */
	bool has_saved_scratch : 1; /* two registers are among what is pushed */
	bool is_aside : 1; /* it lies within a probe, but is not the way back out of it */
	bool probed : 1; /* the probes at `vaddr` have fired */
	bool only_entered : 1; /* of those probes, only the entry's has fired */
	bool owes_call : 1; /* only probes are left before the system call at `vaddr`: its own, */
	bool owes_watch : 1; /* and its watch */
	bool is_equivalent : 1; /* resuming at `vaddr` would have the same effect */
};

struct plan {
	struct plan_request request;
	const struct code *code;
	enum refusal refusal; /* why there are no probes */
	enum refusal trap_reason; /* why one of them is a breakpoint */
	struct moved *moved; /* sorted */
	uint32_t *tail_callees; /* tail-called functions, whose exits end this call */
	uint64_t *tail_slots; /* GOT slots, likewise */
	GArray *marks; /* struct stub_mark, by offset; NULL until a thread is found in the stub */
	uint64_t start; /* the function's vaddr */
	uint64_t runs_on_into; /* the function that follows it, if it ends only by getting there */
	uint32_t moved_count;
	uint32_t tail_callee_count;
	uint32_t tail_slot_count;
	uint32_t patch_count;
	uint32_t stub_size;
	uint32_t jump_sites;
	uint32_t trap_sites;
	uint32_t missed_syscalls; /* instructions that lack a probe that was asked for */
	uint32_t missed_loops;
	bool has_springboards;
	bool is_borrowed; /* its three arrays are another's, and read-only */
	bool is_worth_keeping; /* for whoever caches plans */
};

/* It has no probes yet; planner_plan() adds them. */
struct plan *plan_new_empty(const struct code *code, const struct plan_request *request);
void plan_free(struct plan *plan);
const char *plan_refusal_text(enum refusal refusal);
enum refusal plan_refusal_for(enum protection protection);
/* The moved instruction at `vaddr`, or NULL. */
const struct moved *plan_find_moved(const struct plan *plan, uint64_t vaddr);

/* Whether the system call at `vaddr` has a probe after it. */
bool plan_has_result(const struct plan *plan, uint64_t vaddr);

/* Where the jump to a window's stub lies. */
static inline uint64_t plan_jump_vaddr(const struct moved *moved)
{
	return moved->insn.vaddr + moved->springboard;
}
