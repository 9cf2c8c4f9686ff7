#include "disasm/plan/syscall_sites.h"

#include <sys/syscall.h>

#include "disasm/plan/watch.h"

enum {
	NEAR_STEPS = 6
};

static long number_at(const struct body *body, uint32_t index, struct inspector *inspector)
{
	struct insn lead_up[INSPECT_REACH];
	size_t count = body_lead_up(body, index, false, lead_up);

	return inspect_syscall_number(inspector, body->survey->code, lead_up, count);
}

/* A thread that has unmapped its own stack goes straight on to its exit, and cannot run a probe. */
static uint32_t find_stackless_exit(const struct body *body, uint32_t index,
				    struct inspector *inspector)
{
	for (uint32_t i = index + 1; i < MIN(body->count, index + NEAR_STEPS); i++)
		if (body->steps[i].insn.kind == INSN_SYSCALL)
			return number_at(body, i, inspector) == SYS_exit ? i : 0;
	return 0;
}

static void add_call(struct body *body, uint32_t index)
{
	struct insn lead_up[INSPECT_REACH];
	struct step *step = &body->steps[index];

	step->wants_call = true;
	if (!body_lead_up(body, index, false, lead_up) || insn_is_call(lead_up) || lead_up->stays) {
		step->sites |= SITE_BIT(SITE_CALL);
		return;
	}
	step[-1].sites |= SITE_BIT(SITE_CALL_NEXT);
	/* A signal finds a thread either before a window of one instruction, or at the call. */
	if (step[-1].protection == PROTECT_CANCELLATION && lead_up->len >= insn_abi.jump_len)
		step[-1].protection = PROTECT_NONE;
}

void syscall_sites_find(struct body *body, struct inspector *inspector)
{
	for (uint32_t i = 0; i < body->count; i++) {
		struct step *step = &body->steps[i];

		if (step->insn.kind != INSN_SYSCALL)
			continue;
		long number = number_at(body, i, inspector);
		uint32_t exit = number == SYS_munmap ? find_stackless_exit(body, i, inspector) : 0;

		/* Go gives a thread's stack to another before the thread has ended. */
		if (watch_is_signal_return(number) ||
		    (number == SYS_exit && body->survey->code->is_go))
			continue;
		add_call(body, i);
		step->wants_result = !exit && number != SYS_exit && number != SYS_exit_group;
		if (step->wants_result && i + 1 < body->count &&
		    step[1].insn.vaddr == insn_end(&step->insn))
			step[1].sites |= SITE_BIT(SITE_RESULT);
		i = MAX(i, exit);
	}
}

uint32_t syscall_sites_count_missed(const struct body *body)
{
	uint32_t count = 0;

	for (uint32_t i = 0; i < body->count; i++) {
		const struct step *step = &body->steps[i];
		bool has_call = step->sites & SITE_BIT(SITE_CALL) ||
				(i && step[-1].sites & SITE_BIT(SITE_CALL_NEXT));
		bool has_result = i + 1 < body->count && step[1].sites & SITE_BIT(SITE_RESULT);

		count += (step->wants_call && !has_call) || (step->wants_result && !has_result);
	}
	return count;
}
