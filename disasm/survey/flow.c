#include "disasm/survey/flow.h"

#include <string.h>

#include "disasm/decode/sorted.h"

enum {
	FIRST_CAPACITY = 128,
	GUESS_REACH = 256, /* instructions; keeps guessing linear in a function's size */
};

struct part {
	uint64_t vaddr;
	uint64_t size;
	const uint8_t *bytes;
	bool *covered; /* these two have an item for each byte */
	bool *starts;
	uint32_t *ranks; /* at the start of each instruction: how many lie before it */
};

static uint64_t part_end(const GArray *parts, guint index)
{
	const struct part *part = &g_array_index(parts, struct part, index);

	return part->vaddr + part->size;
}

static struct part *part_at(const struct flow *flow, uint64_t vaddr)
{
	guint index = sorted_count_up_to(flow->parts, vaddr, part_end);
	struct part *part = &g_array_index(flow->parts, struct part, index);

	return index < flow->parts->len && vaddr >= part->vaddr ? part : NULL;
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

/* The bytes after a call that never returns may be data. The way they are referred to shows it. */
static bool is_data_after_call(const struct flow *flow, uint64_t vaddr)
{
	unsigned marks = survey_marks(flow->survey, vaddr);
	/* In code at a fixed address, any constant can look like a reference. */
	enum guess needed = flow->survey->code->fixed_address ? GUESS_POSSIBLE : GUESS_CODE;

	return marks & MARK_READ || (marks & MARK_TAKEN && flow_guess(flow, vaddr) < needed);
}

/* Decodes straight into the array, which is much faster than appending a copy. */
static struct insn *next_slot(struct flow *flow)
{
	if (flow->count == flow->capacity) {
		flow->capacity = MAX(flow->capacity * 2, FIRST_CAPACITY);
		flow->insns = g_renew(struct insn, flow->insns, flow->capacity);
	}
	return &flow->insns[flow->count];
}

/* Marks where its instructions start, and returns where the last one ends. */
static uint64_t decode_run(struct flow *flow, const struct part *part, uint64_t vaddr)
{
	bool after_call = false;

	while (vaddr - part->vaddr < part->size) {
		bool *starts = &part->starts[vaddr - part->vaddr];

		if (*starts || (after_call && is_data_after_call(flow, vaddr)))
			break;
		struct insn *insn = next_slot(flow);

		if (!decode_in(part, vaddr, insn)) {
			flow->is_undecodable |= !after_call;
			break;
		}
		*starts = true;
		flow->count++;
		flow->has_indirect_jump |= insn->kind == INSN_JUMP_INDIRECT;
		vaddr += insn->len;
		if (!insn_falls_through(insn))
			break;
		after_call = insn_is_call(insn) || (after_call && insn_is_filler(insn));
	}
	return vaddr;
}

static void follow_run(struct flow *flow, uint64_t vaddr)
{
	const struct part *part = part_at(flow, vaddr);

	if (part)
		memset(part->covered + (vaddr - part->vaddr), true,
		       decode_run(flow, part, vaddr) - vaddr);
}

void flow_follow(struct flow *flow, uint64_t vaddr)
{
	uint32_t next = flow->count;

	follow_run(flow, vaddr);
	for (; next < flow->count; next++)
		if (insn_has_direct_target(&flow->insns[next]))
			follow_run(flow, flow->insns[next].target);
}

void flow_rank_all(struct flow *flow)
{
	uint32_t rank = 0;

	for (guint i = 0; i < flow->parts->len; i++) {
		const struct part *part = &g_array_index(flow->parts, struct part, i);

		for (uint64_t at = 0; at < part->size; at++) {
			part->ranks[at] = rank;
			rank += part->starts[at];
		}
	}
}

uint32_t flow_rank(const struct flow *flow, uint64_t vaddr)
{
	const struct part *part = part_at(flow, vaddr);

	return part && part->starts[vaddr - part->vaddr] ? part->ranks[vaddr - part->vaddr]
							 : UINT32_MAX;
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
		if (part->covered[vaddr - part->vaddr])
			return part->starts[vaddr - part->vaddr] ? guess : GUESS_DATA;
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
	for (guint i = sorted_count_up_to(flow->parts, vaddr, part_end); i < flow->parts->len;
	     i++) {
		const struct part *part = &g_array_index(flow->parts, struct part, i);
		uint64_t offset = vaddr > part->vaddr ? vaddr - part->vaddr : 0;
		const bool *gap = offset < part->size ? memchr(part->covered + offset, false,
							       part->size - offset)
						      : NULL;

		if (gap)
			return part->vaddr + (gap - part->covered);
	}
	return 0;
}

static int compare_parts(gconstpointer a, gconstpointer b)
{
	const struct part *left = a, *right = b;

	return (left->vaddr > right->vaddr) - (left->vaddr < right->vaddr);
}

/* After a panic, Go resumes a function at a call that nothing leads to. */
static bool is_go_recovery(const struct flow *flow, uint64_t vaddr)
{
	struct insn insn;

	return flow->survey->code->is_go && survey_marks(flow->survey, vaddr) & MARK_BOUNDARY &&
	       code_decode(flow->survey->code, vaddr, &insn) && insn.kind == INSN_CALL &&
	       flow_guess(flow, vaddr) == GUESS_CODE;
}

void flow_start(struct flow *flow, const struct survey *survey, uint32_t function)
{
	*flow = (struct flow){
		.survey = survey,
		.parts = g_array_new(false, false, sizeof(struct part)),
	};
	for (uint32_t i = function; i != NO_RANGE; i = survey_range(survey, i)->next_part) {
		const struct range *range = survey_range(survey, i);
		struct part part = { .vaddr = range->vaddr, .size = range->end - range->vaddr };
		uint64_t available;

		part.bytes = code_bytes(survey->code->texts, part.vaddr, &available);
		part.covered = g_new0(bool, 2 * part.size);
		part.starts = part.covered + part.size;
		part.ranks = g_new(uint32_t, part.size);
		g_array_append_val(flow->parts, part);
	}
	g_array_sort(flow->parts, compare_parts);
	flow_follow(flow, survey_range(survey, function)->vaddr);
	for (uint64_t at = 0; (at = flow_next_gap(flow, at)); at++)
		if (!(~survey_marks(survey, at) & (MARK_ENTERED | MARK_BOUNDARY)) ||
		    is_go_recovery(flow, at))
			flow_follow(flow, at);
}

void flow_clear(struct flow *flow)
{
	for (guint i = 0; i < flow->parts->len; i++) {
		g_free(g_array_index(flow->parts, struct part, i).covered);
		g_free(g_array_index(flow->parts, struct part, i).ranks);
	}
	g_array_unref(flow->parts);
	g_free(flow->insns);
}
