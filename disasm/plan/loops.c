/* A loop is counted at its head: where a search of the flow meets its own path again. */
#include "disasm/plan/loops.h"

#include "disasm/plan/sites.h"
#include "disasm/plan/windows.h"
#include "disasm/site.h"

enum {
	IS_SEEN = 1,
	IS_ON_PATH = 2,
	IS_HEAD = 4,
};

struct visit {
	uint32_t step;
	uint32_t tried; /* of its successors */
};

struct search {
	const struct body *body;
	uint8_t *states;
	GArray *path;
	uint32_t next_case;
};

/* A switch's cases are among the pinned steps. */
static uint32_t take_case(struct search *search)
{
	for (; search->next_case < search->body->count; search->next_case++)
		if (search->body->steps[search->next_case].pinned &&
		    !search->states[search->next_case])
			return search->next_case;
	return NO_STEP;
}

/*
 * A table may also lead back to a step on the path. Tables are not tied to their jumps, so the
 * nearest pinned step is taken for one, unless it may be the case of an earlier switch.
 */
static void mark_own_case(struct search *search, const struct step *jump)
{
	for (guint i = search->path->len; i-- > 0 && !(jump->stays_inside && search->next_case);) {
		uint32_t index = g_array_index(search->path, struct visit, i).step;

		if (search->body->steps[index].pinned && index != search->body->entry) {
			search->states[index] |= IS_HEAD;
			return;
		}
	}
}

static uint32_t take_successor(struct search *search, struct visit *visit)
{
	const struct step *step = &search->body->steps[visit->step];
	bool runs_on = visit->step + 1 < search->body->count && insn_falls_through(&step->insn) &&
		       step[1].insn.vaddr == insn_end(&step->insn);

	if (!visit->tried++ && runs_on)
		return visit->step + 1;
	if (visit->tried <= 2 && step->target != NO_STEP) {
		visit->tried = 2;
		return step->target;
	}
	if (step->insn.kind != INSN_JUMP_INDIRECT || step->insn.pc_relative)
		return NO_STEP;
	if (visit->tried == 1)
		mark_own_case(search, step);
	return take_case(search);
}

static void go_to(struct search *search, uint32_t step)
{
	if (search->states[step] & IS_ON_PATH)
		search->states[step] |= IS_HEAD;
	if (search->states[step])
		return;
	search->states[step] = IS_SEEN | IS_ON_PATH;
	g_array_append_vals(search->path, &(struct visit){ .step = step }, 1);
}

static void search_from(struct search *search, uint32_t start)
{
	GArray *path = search->path;

	for (go_to(search, start); path->len;) {
		struct visit *visit = &g_array_index(path, struct visit, path->len - 1);
		uint32_t next = take_successor(search, visit);

		if (next != NO_STEP) {
			go_to(search, next);
			continue;
		}
		search->states[visit->step] &= ~IS_ON_PATH;
		g_array_set_size(path, path->len - 1);
	}
}

/* A probe needs a stack, and assembly that reloads its pointer may have lent that register out. */
static bool has_stack(const struct body *body, const struct step *step, bool loads_sp)
{
	int frame = code_cfa(body->survey->code, step->insn.vaddr).reg;

	return !loads_sp || (frame >= 0 && frame < 64 && insn_abi.callee_saved >> frame & 1);
}

/* A breakpoint's window must stay as it is. Returns whether the function loads its stack pointer.
 */
static bool seal_traps(struct body *body)
{
	bool is_in_trap = false, loads_sp = false;

	for (struct step *step = body->steps; step < body->steps + body->count; step++) {
		is_in_trap = step->starts_window ? step->is_trap : is_in_trap && step->moved;
		step->is_sealed |= is_in_trap;
		loads_sp |= step->insn.kind == INSN_LOAD_SP;
	}
	return loads_sp;
}

static bool place(struct body *body, uint32_t index, struct inspector *inspector)
{
	if (windows_cover(body, index, inspector))
		windows_cover_by_springboard(body, index, inspector);
	if (body->steps[index].moved)
		body->steps[index].sites |= SITE_BIT(SITE_LOOP);
	return body->steps[index].moved;
}

uint32_t loops_place(struct body *body, struct inspector *inspector)
{
	g_autofree uint8_t *states = g_malloc0(body->count);
	g_autoptr(GArray) path = g_array_new(false, false, sizeof(struct visit));
	struct search search = { body, states, .path = path };
	bool loads_sp = seal_traps(body);
	uint32_t missed = 0;

	search_from(&search, body->entry);
	/* Handlers of exceptions are reached from nowhere. */
	for (uint32_t i = 0; i < body->count; i++)
		search_from(&search, i);
	for (uint32_t i = 0; i < body->count; i++) {
		uint32_t head = i == body->entry ? sites_entry_step(body) : i;

		if (states[i] & IS_HEAD)
			missed += body_is_in_exclusive(body, head) ||
				  !has_stack(body, &body->steps[head], loads_sp) ||
				  !place(body, head, inspector);
	}
	return missed;
}
