#include "disasm/flow.h"

#include <string.h>

enum {
	BYTE_COVERED = 1,
	BYTE_STARTS = 2,
	GUESS_REACH = 256, /* instructions; keeps the guesses in one function linear */
};

struct part {
	uint64_t vaddr;
	uint64_t size;
	const uint8_t *bytes;
	uint8_t *state;
};

static struct part *part_at(const struct flow *flow, uint64_t vaddr)
{
	for (guint i = 0; i < flow->parts->len; i++) {
		struct part *part = &g_array_index(flow->parts, struct part, i);

		if (vaddr - part->vaddr < part->size)
			return part;
	}
	return NULL;
}

static bool decode_in(const struct part *part, uint64_t vaddr, struct insn *insn)
{
	uint64_t offset = vaddr - part->vaddr;

	return insn_decode(part->bytes + offset, part->size - offset, vaddr, insn);
}

bool flow_decode(const struct flow *flow, uint64_t vaddr, struct insn *insn)
{
	const struct part *part = part_at(flow, vaddr);

	return part && decode_in(part, vaddr, insn);
}

/* What follows a call that never returns may be data; code would not be referred to like this. */
static bool is_data_after_call(const struct flow *flow, uint64_t vaddr)
{
	unsigned marks = survey_marks(flow->survey, vaddr);
	/* At a fixed address, any constant may pass for a reference. */
	enum guess needed = flow->survey->code->fixed_address ? GUESS_POSSIBLE : GUESS_CODE;

	return marks & MARK_READ || (marks & MARK_TAKEN && flow_guess(flow, vaddr) < needed);
}

static void follow_run(struct flow *flow, uint64_t vaddr, GArray *pending)
{
	struct part *part = part_at(flow, vaddr);
	bool after_call = false;
	struct insn insn;

	while (part && vaddr - part->vaddr < part->size) {
		uint8_t *state = part->state + (vaddr - part->vaddr);

		if (*state & BYTE_STARTS || (after_call && is_data_after_call(flow, vaddr)))
			return;
		if (!decode_in(part, vaddr, &insn)) {
			flow->is_undecodable |= !after_call;
			return;
		}
		for (unsigned i = 0; i < insn.len; i++)
			state[i] |= BYTE_COVERED;
		*state |= BYTE_STARTS;
		g_array_append_val(flow->insns, insn);
		flow->has_indirect_jump |= insn.kind == INSN_JUMP_INDIRECT;
		if (insn_has_direct_target(&insn))
			g_array_append_val(pending, insn.target);
		if (!insn_falls_through(&insn))
			return;
		after_call = insn_is_call(&insn) || (after_call && insn_is_filler(&insn));
		vaddr += insn.len;
	}
}

void flow_follow(struct flow *flow, uint64_t vaddr)
{
	g_autoptr(GArray) pending = g_array_new(false, false, sizeof(uint64_t));

	g_array_append_val(pending, vaddr);
	for (guint i = 0; i < pending->len; i++)
		follow_run(flow, g_array_index(pending, uint64_t, i), pending);
}

enum guess flow_guess(const struct flow *flow, uint64_t vaddr)
{
	const struct part *part = part_at(flow, vaddr);
	enum guess guess = GUESS_POSSIBLE;
	struct insn insn = { 0 };

	if (!part)
		return GUESS_DATA;
	for (unsigned count = 0; count < GUESS_REACH; count++, vaddr += insn.len) {
		if (vaddr - part->vaddr == part->size)
			return insn_is_call(&insn) ? guess : GUESS_DATA;
		uint8_t state = part->state[vaddr - part->vaddr];

		if (state)
			return state & BYTE_STARTS ? guess : GUESS_DATA;
		if (survey_marks(flow->survey, vaddr) & MARK_READ ||
		    !decode_in(part, vaddr, &insn) || insn.unlikely)
			return GUESS_DATA;
		if (insn_has_direct_target(&insn) &&
		    !(survey_marks(flow->survey, insn.target) & MARK_BOUNDARY))
			return GUESS_DATA;
		if (insn.kind == INSN_CALL &&
		    survey_function_at(flow->survey, insn.target) != NO_RANGE)
			guess = GUESS_CODE;
		if (!insn_falls_through(&insn))
			break;
	}
	return guess;
}

uint64_t flow_next_gap(const struct flow *flow, uint64_t vaddr)
{
	for (guint i = 0; i < flow->parts->len; i++) {
		const struct part *part = &g_array_index(flow->parts, struct part, i);
		uint64_t offset = vaddr > part->vaddr ? vaddr - part->vaddr : 0;
		const uint8_t *gap = offset < part->size
					     ? memchr(part->state + offset, 0, part->size - offset)
					     : NULL;

		if (gap)
			return part->vaddr + (gap - part->state);
	}
	return 0;
}

static int compare_parts(gconstpointer a, gconstpointer b)
{
	const struct part *left = a, *right = b;

	return (left->vaddr > right->vaddr) - (left->vaddr < right->vaddr);
}

void flow_start(struct flow *flow, const struct survey *survey, uint32_t function)
{
	*flow = (struct flow){
		.survey = survey,
		.parts = g_array_new(false, false, sizeof(struct part)),
		.insns = g_array_new(false, false, sizeof(struct insn)),
	};
	for (uint32_t i = function; i != NO_RANGE; i = survey_range(survey, i)->next_part) {
		const struct range *range = survey_range(survey, i);
		struct part part = { .vaddr = range->vaddr, .size = range->end - range->vaddr };
		uint64_t available;

		part.bytes = code_bytes(survey->code->texts, part.vaddr, &available);
		part.state = g_malloc0(part.size);
		g_array_append_val(flow->parts, part);
	}
	g_array_sort(flow->parts, compare_parts);
	flow_follow(flow, survey_range(survey, function)->vaddr);
	for (uint64_t at = 0; (at = flow_next_gap(flow, at)); at++)
		if (!(~survey_marks(survey, at) & (MARK_ENTERED | MARK_BOUNDARY)))
			flow_follow(flow, at);
}

void flow_clear(struct flow *flow)
{
	for (guint i = 0; i < flow->parts->len; i++)
		g_free(g_array_index(flow->parts, struct part, i).state);
	g_array_unref(flow->parts);
	g_array_unref(flow->insns);
}
