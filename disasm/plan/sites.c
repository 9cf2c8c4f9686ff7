#include "disasm/plan/sites.h"

#include "disasm/decode/import.h"
#include "disasm/plan/generated.h"
#include "disasm/plan/watch.h"

uint32_t sites_entry_step(const struct body *body)
{
	uint32_t index = body->entry;

	while (body->steps[index].insn.kind == INSN_LANDING && index + 1 < body->count &&
	       body->steps[index + 1].joined)
		index++;
	return index;
}

bool sites_is_loop_to_entry(const struct body *body, const struct step *step)
{
	return step->target == body->entry || step->target == sites_entry_step(body);
}

static bool add_tail_callee(const struct body *body, struct plan *plan, uint64_t vaddr)
{
	uint32_t range = survey_find(body->survey, vaddr);
	uint32_t owner = range == NO_RANGE ? NO_RANGE : survey_range(body->survey, range)->owner;

	if (owner == NO_RANGE || survey_range(body->survey, owner)->is_retired)
		return false;
	plan->tail_callees = g_renew(uint32_t, plan->tail_callees, plan->tail_callee_count + 1);
	plan->tail_callees[plan->tail_callee_count++] = owner;
	return true;
}

static void add_tail_slot(struct plan *plan, uint64_t slot)
{
	plan->tail_slots = g_renew(uint64_t, plan->tail_slots, plan->tail_slot_count + 1);
	plan->tail_slots[plan->tail_slot_count++] = slot;
}

/* A direct tail call needs a probe only to be counted: the callee's own exits end the chain. */
static void find_direct_exit(const struct body *body, struct plan *plan, struct step *step)
{
	const struct survey *survey = body->survey;
	uint64_t target = step->insn.target;

	if (body_holds(body, target))
		return;
	if (add_tail_callee(body, plan, target)) {
		if (plan->request.only_counts &&
		    survey_range(survey, survey_find(survey, target))->vaddr == target)
			step->sites |= SITE_BIT(SITE_IMPORT);
		return;
	}
	uint64_t slot = import_slot(survey->code, target);

	if (slot || !plan->request.only_counts)
		step->sites |= SITE_BIT(slot ? SITE_IMPORT : SITE_TAIL);
	if (slot)
		add_tail_slot(plan, slot);
}

static void find_indirect_exit(const struct body *body, struct plan *plan, struct step *step)
{
	if (step->stays_inside || !code_frame_is_empty(body->survey->code, step->insn.vaddr))
		return;
	step->sites |= SITE_BIT(SITE_TAIL);
	if (step->insn.pc_relative)
		add_tail_slot(plan, step->insn.target);
}

/* Assembly may run on into the next function, through the padding between them. */
static void find_run_on(const struct body *body, struct plan *plan, uint32_t index)
{
	const struct step *step = &body->steps[index];
	uint64_t at = insn_end(&step->insn), available;
	struct insn insn;

	if ((index + 1 < body->count && step[1].insn.vaddr == at) ||
	    !insn_falls_through(&step->insn) || body_holds(body, at))
		return;
	while (step->insn.kind == INSN_NOP && step->joined)
		step--;
	if (insn_is_call(&step->insn) || step->insn.kind == INSN_BREAKPOINT ||
	    step->insn.kind == INSN_SYSCALL)
		return;
	while (!add_tail_callee(body, plan, at)) {
		const uint8_t *bytes = code_bytes(body->survey->code->texts, at, &available);

		if (!insn_decode(bytes, available, at, &insn) || insn.kind != INSN_NOP)
			return;
		at += insn.len;
	}
	plan->runs_on_into = at;
}

static void find_exit(struct body *body, struct plan *plan, uint32_t index)
{
	struct step *step = &body->steps[index];

	if (step->insn.kind == INSN_RETURN && !plan->request.only_counts)
		step->sites |= SITE_BIT(SITE_RETURN);
	else if (step->insn.kind == INSN_JUMP_INDIRECT)
		find_indirect_exit(body, plan, step);
	else if (insn_is_direct_jump(&step->insn))
		find_direct_exit(body, plan, step);
	find_run_on(body, plan, index);
}

static void find_stack_change(const struct body *body, struct step *step, bool saved_sp)
{
	int frame = code_cfa(body->survey->code, step->insn.vaddr).reg;

	/*
	 * If a register that calls preserve holds the frame, loading sp only frees a part of that
	 * frame: a variable-length array, or the arguments that the loader has copied for an
	 * auditor.
	 */
	if (frame != CFA_EXPRESSION &&
	    !(frame >= 0 && frame < 64 && insn_abi.callee_saved >> frame & 1))
		step->sites |= SITE_BIT(saved_sp ? SITE_SWITCH : SITE_LAND);
}

static enum refusal find_watch(struct body *body, const struct plan *plan, uint32_t index,
			       struct inspector *inspector)
{
	struct insn lead_up[INSPECT_REACH];
	size_t count = body_lead_up(body, index, false, lead_up);
	long number = inspect_syscall_number(inspector, body->survey->code, lead_up, count);

	/* Unwinders know the signal trampoline by its bytes. */
	if (watch_is_signal_return(number) && body->count <= INSPECT_REACH)
		return REFUSE_SIGNAL_RETURN;
	if (number != SYSCALL_UNKNOWN && !(watch_class(number) & plan->request.watches))
		return REFUSE_NONE;
	if (count && !insn_is_call(&lead_up[0]) && !lead_up[0].stays)
		body->steps[index - 1].sites |= SITE_BIT(SITE_SYSCALL_NEXT);
	else
		body->steps[index].sites |= SITE_BIT(SITE_SYSCALL);
	return REFUSE_NONE;
}

static enum refusal find_hidden(struct body *body, const struct plan *plan,
				struct inspector *inspector)
{
	enum refusal refusal = REFUSE_NONE;
	bool saved_sp = false;

	for (uint32_t i = 0; i < body->count && !refusal; i++) {
		struct step *step = &body->steps[i];

		saved_sp |= step->insn.saves_sp;
		if (step->insn.kind == INSN_LOAD_SP && !plan->request.only_counts)
			find_stack_change(body, step, saved_sp);
		else if (step->insn.kind == INSN_SYSCALL)
			refusal = find_watch(body, plan, i, inspector);
		else if (step->insn.kind == INSN_RING_REGISTER)
			step->sites |= SITE_BIT(SITE_RING_REGISTER);
	}
	return refusal;
}

/* A marker on a landing pad moves past it, like an entry. */
static void find_markers(struct body *body, const GArray *markers)
{
	for (guint i = 0; markers && i < MIN(markers->len, UINT16_MAX); i++) {
		const struct marker_site *marker = &g_array_index(markers, struct marker_site, i);

		for (uint32_t j = 0; j < body->count; j++) {
			const struct insn *insn = &body->steps[j].insn;

			if (marker->is_at_returns ? insn->kind != INSN_RETURN
						  : insn->vaddr != marker->vaddr)
				continue;
			struct step *step =
				&body->steps[j == body->entry ? sites_entry_step(body) : j];

			step->sites |= SITE_BIT(SITE_MARKER);
			step->marker = i;
		}
	}
}

enum refusal sites_find(struct body *body, struct plan *plan, struct inspector *inspector)
{
	if (plan->request.coverage == COVER_CALLS) {
		body->steps[sites_entry_step(body)].sites |= SITE_BIT(SITE_ENTRY);
		for (uint32_t i = 0; i < body->count; i++)
			body->steps[i].must_move = sites_is_loop_to_entry(body, &body->steps[i]);
	}
	if (plan->request.coverage >= COVER_EXITS)
		for (uint32_t i = 0; i < body->count; i++)
			find_exit(body, plan, i);
	for (uint32_t i = 0; i < body->count && plan->runs_on_into; i++)
		if (body->steps[i].insn.kind == INSN_RETURN)
			plan->runs_on_into = 0;
	find_markers(body, plan->request.markers);
	if (!plan->code->is_generated)
		return find_hidden(body, plan, inspector);
	generated_constrain(body, inspector);
	return REFUSE_NONE;
}
