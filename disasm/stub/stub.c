#include "disasm/stub/stub.h"

#include "disasm/decode/sorted.h"
#include "disasm/shared.h"
#include "disasm/stub/emit.h"

#define GATED (STOP_FLAG | 1 << ID_GATED_BIT)

/* `gate` is GATED or 0, here and below. */
static void put_value(struct writer *w, unsigned slot, int32_t gate)
{
	emit_value_probe(w, slot, (VALUE_ID + (int32_t)slot) | gate);
}

/* Writes the probes that go before a site, and returns the flags for its id. */
static int32_t put_values(struct writer *w, uint32_t registers, uint32_t recipe, int32_t gate)
{
	if (recipe)
		emit_constant_probe(w, recipe, (VALUE_ID + WORD_RECIPE) | gate);
	for (; registers; registers &= registers - 1)
		put_value(w, __builtin_ctz(registers), gate);
	return gate | (recipe ? STOP_FLAG | 1 << ID_RECIPE_BIT : 0);
}

static int32_t put_captures(struct writer *w, bool is_entry)
{
	const struct capture *capture = &w->plan->request.capture;
	enum gating gating = w->plan->request.gating;
	bool opens = is_entry && gating == GATING_OPENS;

	if (is_entry && capture->has_out_pointer)
		put_value(w, VALUE_OUT_POINTER, 0);
	if (is_entry ? capture->stops_at_entry : capture->stops_at_return)
		return STOP_FLAG;
	int32_t flags = put_values(w, is_entry ? capture->at_entry : capture->at_return,
				   is_entry ? capture->entry_recipe : capture->return_recipe,
				   gating > GATING_PASSES && !opens ? GATED : 0);

	if (!is_entry && capture->has_out_pointer)
		put_value(w, VALUE_STORED, 0);
	return flags | (opens ? GATED | 1 << ID_OPENS_BIT : 0);
}

/* Writes the probes of the values that go before a site, and returns its id. */
static int32_t lead_up_to(struct writer *w, const struct moved *moved, enum site_kind kind)
{
	const struct plan_request *request = &w->plan->request;
	int32_t id = (int32_t)site_id(request->number, kind);

	if (kind >= SITE_SYSCALL)
		return WATCH_ID;
	if (kind <= SITE_RETURN)
		return put_captures(w, kind == SITE_ENTRY) | id;
	if (kind != SITE_MARKER)
		return request->gating > (kind < SITE_LAND ? GATING_PASSES : GATING_NONE)
			       ? GATED | id
			       : id;
	const struct marker_site *marker =
		&g_array_index(request->markers, struct marker_site, moved->marker);

	return (marker->stops ? STOP_FLAG : put_values(w, marker->registers, marker->recipe, 0)) |
	       (int32_t)site_id(marker->number, kind);
}

static void put_probe(struct writer *w, const struct moved *moved, enum site_kind kind)
{
	if (!(moved->sites & SITE_BIT(kind)))
		return;
	emit_probe(w, moved, kind, lead_up_to(w, moved, kind));
	w->state.probed = true;
	w->state.only_entered = kind == SITE_ENTRY;
	w->state.is_equivalent = false;
}

/* If a handler retries the instruction after a fault, that counts as one iteration more. */
static void put_loop(struct writer *w, const struct moved *moved)
{
	if (!(moved->sites & SITE_BIT(SITE_LOOP)))
		return;
	emit_probe(w, moved, SITE_LOOP,
		   (int32_t)site_id(w->plan->request.number, SITE_ENTRY) | 1 << ID_LOOP_BIT);
	w->state.is_equivalent = false;
}

static void put_call(struct writer *w, const struct moved *moved, enum site_kind kind)
{
	const struct plan_request *request = &w->plan->request;
	uint32_t number = insn_register_bit(insn_abi.syscall_number), registers = number;

	if (!(moved->sites & SITE_BIT(kind)))
		return;
	for (size_t i = 0; i < G_N_ELEMENTS(insn_abi.syscall_arguments); i++)
		registers |= insn_register_bit(insn_abi.syscall_arguments[i]);
	int32_t flags =
		request->call_recipe ? put_values(w, registers, request->call_recipe, 0) : 0;
	uint64_t call = kind == SITE_CALL ? moved->insn.vaddr : insn_end(&moved->insn);

	emit_value_probe(
		w, __builtin_ctz(number),
		flags | (plan_has_result(w->plan, call) ? RECORD_SYSCALL : RECORD_LONE_SYSCALL));
	w->state.probed = true;
	w->state.only_entered = w->state.is_equivalent = w->state.owes_call = false;
}

/* Firing these again does no harm, since the call has ended by then. */
static void put_result(struct writer *w, const struct moved *moved)
{
	if (!(moved->sites & SITE_BIT(SITE_RESULT)))
		return;
	int32_t flags = put_values(w, 0, w->plan->request.result_recipe, 0);

	emit_value_probe(w, __builtin_ctz(insn_register_bit(insn_abi.syscall_result)),
			 flags | RECORD_RESULT);
}

static void put_jump_back(struct writer *w, uint64_t vaddr)
{
	w->state = (struct stub_mark){ .vaddr = vaddr, .is_equivalent = true };
	writer_mark(w, 0, false);
	emit_jump(w, vaddr + w->placement.bias);
}

static void put_taken_path(struct writer *w, const struct moved *moved)
{
	bool is_redirected = moved->redirect != NO_REDIRECT;

	w->state = (struct stub_mark){
		.vaddr = is_redirected ? w->plan->moved[moved->redirect].insn.vaddr
				       : moved->insn.target,
		.probed = moved->skips_entry,
		.only_entered = moved->skips_entry,
	};
	put_probe(w, moved, SITE_TAIL);
	put_probe(w, moved, SITE_IMPORT);
	/* Those were the jump's probes, and not its target's. */
	w->state.probed = w->state.only_entered = moved->skips_entry;
	w->state.is_equivalent = !is_redirected;
	writer_mark(w, 0, false);
	emit_jump(w, writer_destination(w->plan, &w->placement, moved));
}

static void put_moved(struct writer *w, struct moved *moved)
{
	const struct insn *insn = &moved->insn;

	w->state =
		(struct stub_mark){ .vaddr = insn->vaddr, .is_equivalent = moved->starts_window };
	moved->probes_at = w->at;
	put_result(w, moved);
	put_probe(w, moved, SITE_ENTRY);
	moved->after_entry_at = w->at;
	put_loop(w, moved);
	put_probe(w, moved, SITE_MARKER);
	put_call(w, moved, SITE_CALL);
	for (enum site_kind kind = SITE_RETURN; kind < SITE_SYSCALL_NEXT; kind++)
		if (!insn_is_direct_jump(insn) && kind != SITE_MARKER)
			put_probe(w, moved, kind);
	moved->copy_at = w->at;
	if (insn->kind == INSN_JUMP) {
		put_taken_path(w, moved);
		return;
	}
	writer_mark(w, 0, false);
	if (insn->kind == INSN_BRANCH)
		emit_branch(w, moved, put_taken_path);
	else if (insn_is_call(insn))
		emit_call(w, insn);
	else
		emit_copy(w, insn);
	bool has_call = moved->sites & SITE_BIT(SITE_CALL_NEXT);

	w->state = (struct stub_mark){ .vaddr = insn_end(insn),
				       .owes_call = has_call,
				       .owes_watch = has_call };
	/* The watch comes last, since it may have the very next system call followed. */
	put_call(w, moved, SITE_CALL_NEXT);
	put_probe(w, moved, SITE_SYSCALL_NEXT);
}

static void put_windows(struct writer *w)
{
	const struct plan *plan = w->plan;

	for (uint32_t i = 0; i < plan->moved_count; i++) {
		struct moved moved = plan->moved[i];
		bool ends_window = i + 1 == plan->moved_count || plan->moved[i + 1].starts_window;

		if (moved.in_place)
			continue;
		put_moved(w, &moved);
		if (ends_window && insn_falls_through(&moved.insn) && !insn_is_call(&moved.insn))
			put_jump_back(w, insn_end(&moved.insn));
		if (!w->bytes && !w->marks)
			plan->moved[i] = moved;
	}
}

void stub_lay_out(struct plan *plan)
{
	struct writer w = { .plan = plan, .code = plan->code };

	put_windows(&w);
	plan->stub_size = w.at;
}

bool stub_write(const struct plan *plan, const struct code *code, const struct placement *placement,
		uint8_t *bytes)
{
	struct writer w = { .plan = plan, .code = code, .placement = *placement, .bytes = bytes };

	put_windows(&w);
	return !w.out_of_reach;
}

static struct writer start_patch(GArray *patches, uint64_t vaddr, const struct writer *model)
{
	struct patch patch = { .vaddr = vaddr };
	struct writer w = *model;

	g_array_append_val(patches, patch);
	w.placement.stub = vaddr + model->placement.bias;
	w.bytes = g_array_index(patches, struct patch, patches->len - 1).bytes;
	return w;
}

static void end_patch(GArray *patches, const struct writer *w)
{
	g_array_index(patches, struct patch, patches->len - 1).len = w->at;
}

void stub_patches(const struct plan *plan, const struct code *code,
		  const struct placement *placement, GArray *patches)
{
	struct writer model = { .plan = plan, .code = code, .placement = *placement }, w;

	for (guint i = 0; i < plan->moved_count; i++) {
		const struct moved *moved = &plan->moved[i];

		if (!moved->starts_window)
			continue;
		if (moved->springboard) {
			w = start_patch(patches, moved->insn.vaddr, &model);
			emit_short_jump(&w, plan_jump_vaddr(moved) + placement->bias);
			end_patch(patches, &w);
		}
		w = start_patch(patches, plan_jump_vaddr(moved), &model);
		if (moved->is_trap)
			writer_put(&w, insn_abi.trap, insn_abi.trap_len);
		else
			emit_patch(&w, moved,
				   moved->in_place ? writer_destination(plan, placement, moved)
						   : placement->stub + moved->probes_at);
		end_patch(patches, &w);
	}
}

static uint64_t offset_at(const GArray *marks, guint index)
{
	return g_array_index(marks, struct stub_mark, index).offset;
}

const struct stub_mark *stub_find_mark(const struct plan *plan, uint32_t offset)
{
	if (!plan->marks) {
		((struct plan *)plan)->marks = g_array_new(false, false, sizeof(struct stub_mark));
		put_windows(
			&(struct writer){ .plan = plan, .code = plan->code, .marks = plan->marks });
	}
	guint count = sorted_count_up_to(plan->marks, offset, offset_at);

	if (!count || offset >= plan->stub_size)
		return NULL;
	return &g_array_index(plan->marks, struct stub_mark, count - 1);
}
