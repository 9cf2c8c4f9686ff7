#include "disasm/plan/body.h"

bool body_holds(const struct body *body, uint64_t vaddr)
{
	uint32_t index = survey_find(body->survey, vaddr);

	return index != NO_RANGE && (index == body->function ||
				     survey_range(body->survey, index)->owner == body->function);
}

size_t body_lead_up(const struct body *body, uint32_t index, bool past_targets,
		    struct insn lead_up[INSPECT_REACH])
{
	size_t count = 0;

	for (const struct step *step = &body->steps[index]; count < INSPECT_REACH; step--) {
		if (!step->joined || !insn_falls_through(&step[-1].insn))
			break;
		if (!past_targets && (step->pinned || step->first_source != NO_STEP))
			break;
		lead_up[count++] = step[-1].insn;
	}
	return count;
}

bool body_is_in_exclusive(const struct body *body, uint32_t index)
{
	struct insn lead_up[INSPECT_REACH];
	size_t count = body_lead_up(body, index, true, lead_up);

	for (size_t i = 0; i < count && !lead_up[i].closes_exclusive; i++)
		if (lead_up[i].opens_exclusive)
			return true;
	return false;
}

void body_clear(struct body *body)
{
	g_free(body->steps);
}
