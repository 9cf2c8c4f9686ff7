#include "disasm/plan/plan.h"

#include <stdlib.h>

const char *plan_refusal_text(enum refusal refusal)
{
	static const char *const texts[REFUSE_COUNT] = {
		[REFUSE_TOO_SHORT] = "no room for a jump",
		[REFUSE_BRANCH_INSIDE] = "a branch lands where the jump would lie",
		[REFUSE_UNMOVABLE] = "an instruction cannot be moved",
		[REFUSE_TRAPS_ONLY] = "breakpoints were asked for",
		[REFUSE_UNDECODABLE] = "an instruction cannot be decoded",
		[REFUSE_OVERLAP] = "instructions overlap",
		[REFUSE_SIGNAL_RETURN] = "it returns from signal handlers",
		[REFUSE_NOT_CALLED] = "it is not entered by a call",
		[REFUSE_MAY_BE_DATA] = "it may be data; name it exactly to trace it",
		[REFUSE_TAIL_CALLEE] = "it ends in a function that cannot be probed",
		[REFUSE_RSEQ] = "a restartable sequence lies where a probe would",
		[REFUSE_CANCELLATION] = "the C library cancels threads by their address in it",
		[REFUSE_CHECKSUM] = "the program checksums its code, as a FIPS module does",
	};

	return texts[refusal];
}

enum refusal plan_refusal_for(enum protection protection)
{
	static const enum refusal refusals[] = {
		[PROTECT_RSEQ] = REFUSE_RSEQ,
		[PROTECT_CANCELLATION] = REFUSE_CANCELLATION,
		[PROTECT_CHECKSUM] = REFUSE_CHECKSUM,
	};

	return refusals[protection];
}

struct plan *plan_new_empty(const struct code *code, const struct plan_request *request)
{
	struct plan *plan = g_new0(struct plan, 1);

	plan->request = *request;
	plan->code = code;
	return plan;
}

void plan_free(struct plan *plan)
{
	if (!plan)
		return;
	if (!plan->is_borrowed) {
		g_free(plan->moved);
		g_free(plan->tail_callees);
		g_free(plan->tail_slots);
	}
	g_clear_pointer(&plan->marks, g_array_unref);
	g_free(plan);
}

static int compare_moved(const void *key, const void *element)
{
	uint64_t vaddr = *(const uint64_t *)key;
	const struct moved *moved = element;

	return (vaddr > moved->insn.vaddr) - (vaddr < moved->insn.vaddr);
}

const struct moved *plan_find_moved(const struct plan *plan, uint64_t vaddr)
{
	if (!plan->moved_count)
		return NULL;
	return bsearch(&vaddr, plan->moved, plan->moved_count, sizeof(struct moved), compare_moved);
}

bool plan_has_result(const struct plan *plan, uint64_t vaddr)
{
	struct insn call;
	const struct moved *next = code_decode(plan->code, vaddr, &call)
					   ? plan_find_moved(plan, insn_end(&call))
					   : NULL;

	return next && next->sites & SITE_BIT(SITE_RESULT);
}
