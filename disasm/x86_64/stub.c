/*
 * A probe is:  lea -128(%rsp),%rsp;  push VALUE;  push $ID;  call recorder
 * and the recorder's return drops all that. None of it touches a register or a flag.
 */
#include "disasm/stub.h"

#include "disasm/shared.h"

#include <string.h>

enum {
	RED_ZONE = 128,
	WORD = 8,
	OPCODE_CALL = 0xe8,
	OPCODE_JUMP = 0xe9,
	OPCODE_SHORT_JUMP = 0xeb,
	OPCODE_TRAP = 0xcc,
	PREFIX_CS = 0x2e, /* means nothing to a jump */
	GROUP5_JUMP = 4,
	GROUP5_PUSH = 6,
	DWARF_RDI = 5,
	DWARF_XMM0 = 17,
};

struct writer {
	const struct plan *plan;
	const struct code *code;
	struct placement placement;
	uint8_t *bytes; /* NULL while laying out */
	GArray *marks; /* NULL unless they are wanted */
	uint32_t at;
	struct stub_mark state;
	bool out_of_reach;
};

static void put(struct writer *w, const void *bytes, size_t len)
{
	if (w->bytes)
		memcpy(w->bytes + w->at, bytes, len);
	w->at += len;
}

static void put_byte(struct writer *w, uint8_t byte)
{
	put(w, &byte, 1);
}

static void put_int32(struct writer *w, int32_t value)
{
	put(w, &value, sizeof(value));
}

/* `trailing` bytes of the instruction follow the displacement. */
static void put_relative(struct writer *w, uint64_t addr, unsigned trailing)
{
	int64_t distance = addr - (w->placement.stub + w->at + sizeof(int32_t) + trailing);

	w->out_of_reach |= distance != (int32_t)distance;
	put_int32(w, distance);
}

static void mark(struct writer *w, unsigned pushed, bool in_probe)
{
	struct stub_mark here = w->state;

	here.offset = w->at;
	here.pushed = pushed;
	here.in_probe = in_probe;
	here.is_equivalent &= !pushed;
	if (w->marks)
		g_array_append_val(w->marks, here);
}

static const uint8_t *original(const struct code *code, const struct insn *insn)
{
	uint64_t available;

	return code_bytes(code->texts, insn->vaddr, &available);
}

static uint8_t rex_of(const uint8_t *bytes, const struct insn *insn)
{
	uint8_t last = insn->opcode_at ? bytes[insn->opcode_at - 1] : 0;

	return (last & 0xf0) == 0x40 ? last : 0;
}

/* Writes `push` or `jmp` of an instruction's ModRM operand, with the stack `pushed` bytes lower. */
static void put_operand(struct writer *w, const struct insn *insn, unsigned operation,
			unsigned pushed)
{
	const uint8_t *bytes = original(w->code, insn);
	uint8_t rex = rex_of(bytes, insn) & 3, modrm = bytes[insn->modrm_at];
	const uint8_t *tail = bytes + insn->modrm_at + 1;
	unsigned mod = modrm >> 6;
	int32_t displacement = 0;

	for (unsigned i = 0; i < insn->opcode_at; i++)
		if (bytes[i] == 0x3e || bytes[i] == 0x64 || bytes[i] == 0x65 || bytes[i] == 0x67)
			put_byte(w, bytes[i]);
	if (rex)
		put_byte(w, 0x40 | rex);
	put_byte(w, 0xff);
	if (mod != 3 && (modrm & 7) == 4 && (tail[0] & 7) == 4 && !(rex & 1)) {
		if (mod == 1)
			displacement = tail[1] - (tail[1] & 0x80 ? 0x100 : 0);
		else if (mod == 2)
			memcpy(&displacement, tail + 1, sizeof(displacement));
		put_byte(w, 0x84 | operation << 3);
		put_byte(w, tail[0]);
		put_int32(w, (uint32_t)displacement + pushed);
		return;
	}
	put_byte(w, (modrm & 0xc7) | operation << 3);
	if (insn->pc_relative)
		put_relative(w, insn->target + w->placement.bias, 0);
	else
		put(w, tail, bytes + insn->len - tail);
}

static void push_new_stack_pointer(struct writer *w, const struct insn *insn)
{
	const uint8_t *bytes = original(w->code, insn);

	if (w->code->is_generated) {
		put_byte(w, 0x55); /* push %rbp */
		return;
	}
	if (bytes[insn->opcode_at] == 0x8b) {
		put_operand(w, insn, GROUP5_PUSH, RED_ZONE);
		return;
	}
	if (rex_of(bytes, insn) & 4)
		put_byte(w, 0x41);
	put_byte(w, 0x50 | (bytes[insn->modrm_at] >> 3 & 7));
}

static void push_constant(struct writer *w, int32_t value)
{
	put_byte(w, 0x68);
	put_int32(w, value);
}

static void push_value(struct writer *w, const struct moved *moved, enum site_kind kind)
{
	switch (kind) {
	case SITE_ENTRY:
	case SITE_RETURN:
		put(w, "\xff\xb4\x24", 3); /* push RED_ZONE(%rsp) */
		put_int32(w, RED_ZONE);
		break;
	case SITE_TAIL:
		if (moved->insn.kind == INSN_JUMP_INDIRECT)
			put_operand(w, &moved->insn, GROUP5_PUSH, RED_ZONE);
		else
			push_constant(w, 0);
		break;
	case SITE_IMPORT:
		put(w, "\xff\x35", 2); /* push slot(%rip) */
		put_relative(w, moved->slot + w->placement.bias, 0);
		break;
	case SITE_LAND:
	case SITE_SWITCH:
		push_new_stack_pointer(w, &moved->insn);
		break;
	case SITE_MARKER:
		push_constant(w, 0);
		break;
	case SITE_SYSCALL:
	case SITE_SYSCALL_NEXT:
		push_constant(w, w->plan->request.watches);
		break;
	case SITE_RING_REGISTER:
		push_constant(w, WATCH_RING_REGISTER);
		break;
	}
}

static void begin_probe(struct writer *w)
{
	mark(w, 0, true);
	put(w, "\x48\x8d\x64\x24\x80", 5);
	mark(w, RED_ZONE, true);
}

static void end_probe(struct writer *w, int32_t id)
{
	mark(w, RED_ZONE + WORD, true);
	push_constant(w, id);
	mark(w, RED_ZONE + 2 * WORD, true);
	put_byte(w, OPCODE_CALL);
	put_relative(w, w->placement.recorder, 0);
}

/* Firing one again does no harm, so they leave the thread's state as it was. */
static void put_value_probe(struct writer *w, unsigned number, unsigned slot)
{
	static const uint8_t encodings[] = { 0, 2, 1, 3, 6, 7, 5, 4 };
	bool is_vector = number >= DWARF_XMM0;

	begin_probe(w);
	if (number >= G_N_ELEMENTS(encodings) && !is_vector)
		put_byte(w, 0x41);
	put_byte(w, 0x50 | (is_vector			       ? 0
			    : number < G_N_ELEMENTS(encodings) ? encodings[number]
							       : number & 7));
	if (is_vector) {
		mark(w, RED_ZONE + WORD, true);
		/* movq %xmmN, (%rsp) */
		put(w, (uint8_t[]){ 0x66, 0x0f, 0xd6, 4 | (number - DWARF_XMM0) << 3, 0x24 }, 5);
	}
	end_probe(w, VALUE_ID + (int32_t)slot);
}

static void put_registers(struct writer *w, uint32_t registers)
{
	for (; registers; registers &= registers - 1)
		put_value_probe(w, __builtin_ctz(registers), __builtin_ctz(registers));
}

/* Returns what to add to the site's id. */
static int32_t put_captures(struct writer *w, bool is_entry)
{
	const struct capture *capture = &w->plan->request.capture;
	uint32_t registers = is_entry ? capture->at_entry : capture->at_return;

	if (is_entry && capture->has_out_pointer)
		put_value_probe(w, DWARF_RDI, VALUE_OUT_POINTER);
	if (is_entry ? capture->stops_at_entry : capture->stops_at_return)
		return STOP_FLAG;
	put_registers(w, registers);
	if (!is_entry && capture->has_out_pointer)
		put_value_probe(w, DWARF_RDI, VALUE_STORED);
	return 0;
}

/* Writes the probes of the values that go before a site, and returns its id. */
static int32_t lead_up_to(struct writer *w, const struct moved *moved, enum site_kind kind)
{
	const struct plan_request *request = &w->plan->request;

	if (kind >= SITE_SYSCALL)
		return WATCH_ID;
	if (kind != SITE_MARKER)
		return (kind <= SITE_RETURN ? put_captures(w, kind == SITE_ENTRY) : 0) +
		       (int32_t)site_id(request->number, kind);
	const struct marker_site *marker =
		&g_array_index(request->markers, struct marker_site, moved->marker);

	put_registers(w, marker->stops ? 0 : marker->registers);
	return (marker->stops ? STOP_FLAG : 0) + (int32_t)site_id(marker->number, kind);
}

static void put_probe(struct writer *w, const struct moved *moved, enum site_kind kind)
{
	if (!(moved->sites & SITE_BIT(kind)))
		return;
	int32_t id = lead_up_to(w, moved, kind);

	begin_probe(w);
	push_value(w, moved, kind);
	end_probe(w, id);
	w->state.probed = true;
	w->state.only_entered = kind == SITE_ENTRY;
	w->state.is_equivalent = false;
}

static const struct moved *moved_at(const struct plan *plan, guint index)
{
	return &g_array_index(plan->moved, struct moved, index);
}

static uint64_t destination(const struct plan *plan, const struct placement *placement,
			    const struct moved *jump)
{
	if (jump->redirect == NO_REDIRECT)
		return jump->insn.target + placement->bias;
	const struct moved *target = moved_at(plan, jump->redirect);

	if (target->in_place)
		return target->insn.vaddr + placement->bias;
	return placement->stub + (jump->skips_entry ? target->after_entry_at : target->probes_at);
}

static void put_jump_back(struct writer *w, uint64_t vaddr)
{
	w->state = (struct stub_mark){ .vaddr = vaddr, .is_equivalent = true };
	mark(w, 0, false);
	put_byte(w, OPCODE_JUMP);
	put_relative(w, vaddr + w->placement.bias, 0);
}

static void put_taken_path(struct writer *w, const struct moved *moved)
{
	bool is_redirected = moved->redirect != NO_REDIRECT;

	w->state = (struct stub_mark){
		.vaddr = is_redirected ? moved_at(w->plan, moved->redirect)->insn.vaddr
				       : moved->insn.target,
		.probed = moved->skips_entry,
		.only_entered = moved->skips_entry,
	};
	put_probe(w, moved, SITE_TAIL);
	put_probe(w, moved, SITE_IMPORT);
	w->state.is_equivalent = !is_redirected;
	mark(w, 0, false);
	put_byte(w, OPCODE_JUMP);
	put_relative(w, destination(w->plan, &w->placement, moved), 0);
}

static void put_branch(struct writer *w, const struct moved *moved)
{
	const struct insn *insn = &moved->insn;
	const uint8_t *bytes = original(w->code, insn);
	uint8_t opcode = bytes[insn->relative_at - 1];
	bool has_long_form = (opcode & 0xf0) == 0x70 || (opcode & 0xf0) == 0x80;

	if (has_long_form && !(moved->sites & (SITE_BIT(SITE_TAIL) | SITE_BIT(SITE_IMPORT)))) {
		put_byte(w, 0x0f);
		put_byte(w, 0x80 | (opcode & 0xf));
		put_relative(w, destination(w->plan, &w->placement, moved), 0);
		return;
	}
	/* The branch itself hops over a short jump, which in turn hops over the taken path. */
	put(w, bytes, insn->relative_at);
	put(w, "\x02\0\0\0", insn->len - insn->relative_at);
	w->state = (struct stub_mark){ .vaddr = insn_end(insn) };
	mark(w, 0, false);
	put(w, "\xeb\0", 2);
	uint32_t taken_at = w->at;

	put_taken_path(w, moved);
	if (w->bytes)
		w->bytes[taken_at - 1] = w->at - taken_at;
}

/* The callee must see the original return address, so the call becomes a push and a jump. */
static void put_call(struct writer *w, const struct insn *insn)
{
	uint64_t return_address = insn_end(insn) + w->placement.bias;

	put(w, "\xff\x35", 2);
	uint32_t displacement_at = w->at;

	put_int32(w, 0);
	mark(w, WORD, false);
	if (insn->kind == INSN_CALL) {
		put_byte(w, OPCODE_JUMP);
		put_relative(w, insn->target + w->placement.bias, 0);
	} else {
		put_operand(w, insn, GROUP5_JUMP, WORD);
	}
	if (w->bytes)
		w->bytes[displacement_at] = w->at - displacement_at - sizeof(int32_t);
	put(w, &return_address, sizeof(return_address));
}

static void put_copy(struct writer *w, const struct insn *insn)
{
	const uint8_t *bytes = original(w->code, insn);

	if (!insn->pc_relative) {
		put(w, bytes, insn->len);
		return;
	}
	unsigned rest_at = insn->relative_at + sizeof(int32_t);

	put(w, bytes, insn->relative_at);
	put_relative(w, insn->target + w->placement.bias, insn->len - rest_at);
	put(w, bytes + rest_at, insn->len - rest_at);
}

static void put_moved(struct writer *w, struct moved *moved)
{
	const struct insn *insn = &moved->insn;

	w->state =
		(struct stub_mark){ .vaddr = insn->vaddr, .is_equivalent = moved->starts_window };
	moved->probes_at = w->at;
	put_probe(w, moved, SITE_ENTRY);
	moved->after_entry_at = w->at;
	put_probe(w, moved, SITE_MARKER);
	for (enum site_kind kind = SITE_RETURN; kind < SITE_SYSCALL_NEXT; kind++)
		if (!insn_is_direct_jump(insn) && kind != SITE_MARKER)
			put_probe(w, moved, kind);
	moved->copy_at = w->at;
	if (insn->kind == INSN_JUMP) {
		put_taken_path(w, moved);
		return;
	}
	mark(w, 0, false);
	if (insn->kind == INSN_BRANCH)
		put_branch(w, moved);
	else if (insn_is_call(insn))
		put_call(w, insn);
	else
		put_copy(w, insn);
	w->state = (struct stub_mark){ .vaddr = insn_end(insn) };
	put_probe(w, moved, SITE_SYSCALL_NEXT);
}

static void put_windows(struct writer *w)
{
	const GArray *all = w->plan->moved;

	for (guint i = 0; i < all->len; i++) {
		struct moved moved = *moved_at(w->plan, i);
		bool ends_window = i + 1 == all->len || moved_at(w->plan, i + 1)->starts_window;

		if (moved.in_place)
			continue;
		put_moved(w, &moved);
		if (ends_window && insn_falls_through(&moved.insn) && !insn_is_call(&moved.insn))
			put_jump_back(w, insn_end(&moved.insn));
		if (!w->bytes)
			g_array_index(all, struct moved, i) = moved;
	}
}

void stub_lay_out(struct plan *plan)
{
	struct writer w = { .plan = plan, .code = plan->code, .marks = plan->marks };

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

void stub_patches(const struct plan *plan, const struct code *code,
		  const struct placement *placement, GArray *patches)
{
	struct writer w = { .plan = plan };
	for (guint i = 0; i < plan->moved->len; i++) {
		const struct moved *moved = moved_at(plan, i);

		if (!moved->starts_window)
			continue;
		struct patch patch = { .vaddr = moved->insn.vaddr };

		w.placement.stub = patch.vaddr + placement->bias;
		w.bytes = patch.bytes;
		w.at = 0;
		if (moved->springboard) {
			struct patch hop = { patch.vaddr,
					     2,
					     { OPCODE_SHORT_JUMP,
					       moved->springboard - patch.vaddr - 2 } };

			g_array_append_val(patches, hop);
			patch.vaddr = moved->springboard;
			w.placement.stub = patch.vaddr + placement->bias;
		}
		if (moved->is_trap) {
			put_byte(&w, OPCODE_TRAP);
		} else if (moved->in_place) {
			put(&w, original(code, &moved->insn), moved->insn.relative_at);
			put_relative(&w, destination(plan, placement, moved), 0);
		} else {
			if (code->is_generated)
				put_byte(&w, PREFIX_CS);
			put_byte(&w, OPCODE_JUMP);
			put_relative(&w, placement->stub + moved->probes_at, 0);
		}
		patch.len = w.at;
		g_array_append_val(patches, patch);
	}
}
