#include "disasm/planner.h"

#include "disasm/plan/loops.h"
#include "disasm/plan/reader.h"
#include "disasm/plan/sites.h"
#include "disasm/plan/syscall_sites.h"
#include "disasm/plan/windows.h"
#include "disasm/shared.h"
#include "disasm/stub/stub.h"

#define CALL_SITES \
	(SITE_BIT(SITE_ENTRY) | SITE_BIT(SITE_RETURN) | SITE_BIT(SITE_TAIL) | SITE_BIT(SITE_IMPORT))

/*
 * A breakpoint inside a restartable sequence would abort it every time. One beside it is safe, but
 * would slow what is surely a fast path a thousandfold, so it has to be asked for.
 */
static bool may_trap(const struct plan *plan, const struct step *step, enum refusal why)
{
	return plan->request.probe_mode != PROBES_JUMP &&
	       !(why == REFUSE_RSEQ && step->sites & CALL_SITES);
}

static enum refusal place_trap(struct plan *plan, struct body *body, uint32_t index,
			       enum refusal why)
{
	struct step *step = &body->steps[index];
	bool is_needed = step->sites & CALL_SITES || step->must_move;

	if (step->protection) {
		step->sites = 0;
		return is_needed ? plan_refusal_for(step->protection) : REFUSE_NONE;
	}
	/* Where a jump is as short as a breakpoint, it fits wherever a breakpoint would. */
	if (insn_abi.jump_len == insn_abi.trap_len && why != REFUSE_TRAPS_ONLY) {
		step->moved = step->starts_window = step->is_sealed = true;
		return REFUSE_NONE;
	}
	if (!may_trap(plan, step, why) || step->overlapped) {
		step->sites = 0;
		if (!is_needed)
			return REFUSE_NONE;
		return step->overlapped ? REFUSE_OVERLAP : why;
	}
	while (++index < body->count && body->steps[index].is_glued)
		body->steps[index].moved = true;
	for (; step->is_glued; step--)
		step->moved = true;
	step->moved = step->starts_window = step->is_trap = true;
	if (is_needed && !plan->trap_reason)
		plan->trap_reason = why;
	return REFUSE_NONE;
}

/* All jumps are placed before any trap, since a later window may cover a site that had no room. */
static enum refusal place_probes(struct plan *plan, struct body *body, struct inspector *inspector)
{
	uint8_t *whys = g_malloc0(body->count);
	bool may_hop = plan->request.probe_mode != PROBES_TRAP && !plan->code->is_generated;
	enum refusal refusal = REFUSE_NONE;

	for (uint32_t i = 0; i < body->count; i++)
		if (body->steps[i].sites || body->steps[i].must_move)
			whys[i] = plan->request.probe_mode == PROBES_TRAP &&
						  !body_is_in_exclusive(body, i)
					  ? REFUSE_TRAPS_ONLY
					  : windows_cover(body, i, inspector);
	for (uint32_t i = 0; i < body->count && may_hop; i++)
		if (whys[i] && !body->steps[i].moved)
			windows_cover_by_springboard(body, i, inspector);
	for (uint32_t i = 0; i < body->count && !refusal; i++)
		if (whys[i] && !body->steps[i].moved)
			refusal = place_trap(plan, body, i, whys[i]);
	g_free(whys);
	return refusal;
}

static void count_sites(struct plan *plan, const struct step *step)
{
	uint32_t count = __builtin_popcount(step->sites & CALL_SITES);

	while (!step->starts_window)
		step--;
	*(step->is_trap ? &plan->trap_sites : &plan->jump_sites) += count;
}

static void collect_moved(struct plan *plan, const struct body *body)
{
	uint32_t *positions = g_new(uint32_t, body->count);
	uint32_t count = 0;

	for (uint32_t i = 0; i < body->count; i++)
		positions[i] = body->steps[i].moved ? count++ : NO_REDIRECT;
	plan->moved = g_new(struct moved, count);
	for (uint32_t i = 0; i < body->count; i++) {
		const struct step *step = &body->steps[i];
		uint32_t target = step->must_move ? sites_entry_step(body) : step->target;

		if (!step->moved)
			continue;
		struct moved moved = {
			.insn = step->insn,
			.springboard =
				(int16_t)(step->springboard ? step->springboard - step->insn.vaddr
							    : 0),
			.redirect = target == NO_STEP ? NO_REDIRECT : positions[target],
			.sites = step->sites,
			.marker = step->marker,
			.starts_window = step->starts_window,
			.is_trap = step->is_trap,
			.skips_entry = step->must_move,
		};
		bool is_alone = step->starts_window &&
				(i + 1 == body->count || !step[1].moved || step[1].starts_window);

		/* Under --probe=trap each probe is to be reached by its breakpoint. */
		if (moved.redirect != NO_REDIRECT && !step->must_move &&
		    (body->steps[target].is_trap || plan->code->is_generated))
			moved.redirect = NO_REDIRECT;
		plan->has_springboards |= moved.springboard;
		plan->patch_count += moved.starts_window ? 1 + !!moved.springboard : 0;
		moved.in_place = is_alone && !plan->code->is_generated && !step->is_sealed &&
				 !step->is_trap && !step->sites && moved.redirect != NO_REDIRECT &&
				 insn_reaches_far(&step->insn);
		count_sites(plan, step);
		plan->moved[plan->moved_count++] = moved;
	}
	g_free(positions);
}

/*
 * A runtime may write or close its perf map at a cancellation point. Without the watch there, no
 * method is found, or the map goes into another file. Such a runtime cancels no threads.
 */
static void allow_watch_on_descriptors(struct body *body)
{
	for (uint32_t i = 0; i < body->count; i++)
		if (body->steps[i].protection == PROTECT_CANCELLATION)
			body->steps[i].protection = PROTECT_NONE;
}

static enum refusal plan_body(struct plan *plan, struct body *body, struct inspector *inspector)
{
	if (body->is_undecodable)
		return REFUSE_UNDECODABLE;
	if (plan->request.watches & (WATCH_WRITE | WATCH_CLOSE) &&
	    plan->request.coverage == COVER_HIDDEN)
		allow_watch_on_descriptors(body);
	enum refusal refusal = sites_find(body, plan, inspector);

	if (plan->request.watches & WATCH_CALLS && !plan->code->is_generated)
		syscall_sites_find(body, inspector);
	if (!refusal)
		refusal = place_probes(plan, body, inspector);
	if (refusal)
		return refusal;
	plan->missed_syscalls = syscall_sites_count_missed(body);
	if (plan->request.counts_loops)
		plan->missed_loops = loops_place(body, inspector);
	collect_moved(plan, body);
	stub_lay_out(plan);
	return REFUSE_NONE;
}

static enum refusal refuse_entry(const struct survey *survey, uint32_t function)
{
	const struct range *range = survey_range(survey, function);

	if (code_protection(survey->code, range->vaddr, 1) == PROTECT_CHECKSUM)
		return REFUSE_CHECKSUM;
	return range->is_fragment ? REFUSE_NOT_CALLED : REFUSE_NONE;
}

struct plan *planner_plan(const struct survey *survey, struct inspector *inspector,
			  const struct plan_request *request)
{
	struct plan *plan = plan_new_empty(survey->code, request);
	struct body body;

	plan->start = survey_range(survey, request->function)->vaddr;
	if (request->coverage == COVER_CALLS)
		plan->refusal = refuse_entry(survey, request->function);
	if (plan->refusal)
		return plan;
	reader_read_body(&body, survey, request->function, inspector);
	plan->refusal = plan_body(plan, &body, inspector);
	body_clear(&body);
	return plan;
}
