/*
 * A probe is:  lea -128(%rsp),%rsp;  push VALUE;  push $ID;  call recorder
 * and the recorder's return drops all that. None of it touches a register or a flag.
 */
#include "disasm/stub/emit.h"

#include <string.h>

#include "disasm/decode/import.h"
#include "disasm/shared.h"
#include "disasm/stub/recorder.h"
#include "disasm/stub/x86_64/counter.h"
#include "disasm/stub/x86_64/quick_count.h"

enum {
	RED_ZONE = 128,
	WORD = 8,
	OPCODE_CALL = 0xe8,
	OPCODE_JUMP = 0xe9,
	OPCODE_SHORT_JUMP = 0xeb,
	PREFIX_CS = 0x2e, /* means nothing to a jump */
	GROUP5_JUMP = 4,
	GROUP5_PUSH = 6,
	DWARF_RDI = 5,
	DWARF_XMM0 = 17,
};

static void put_byte(struct writer *w, uint8_t byte)
{
	writer_put(w, &byte, 1);
}

static void put_int32(struct writer *w, int32_t value)
{
	writer_put(w, &value, sizeof(value));
}

/* `trailing` bytes of the instruction follow the displacement. */
static void put_relative(struct writer *w, uint64_t addr, unsigned trailing)
{
	int64_t distance = addr - (w->placement.stub + w->at + sizeof(int32_t) + trailing);

	w->out_of_reach |= distance != (int32_t)distance;
	put_int32(w, distance);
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
	const uint8_t *bytes = writer_original(w->code, insn);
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
		writer_put(w, tail, bytes + insn->len - tail);
}

static void push_new_stack_pointer(struct writer *w, const struct insn *insn)
{
	const uint8_t *bytes = writer_original(w->code, insn);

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
		writer_put(w, "\xff\xb4\x24", 3); /* push RED_ZONE(%rsp) */
		put_int32(w, RED_ZONE);
		break;
	case SITE_TAIL:
		if (moved->insn.kind == INSN_JUMP_INDIRECT)
			put_operand(w, &moved->insn, GROUP5_PUSH, RED_ZONE);
		else
			push_constant(w, 0);
		break;
	case SITE_IMPORT:
		if (writer_counts(w, kind)) {
			push_constant(w, (int32_t)(moved->insn.target - w->plan->start));
			break;
		}
		writer_put(w, "\xff\x35", 2); /* push slot(%rip) */
		put_relative(w, import_slot(w->code, moved->insn.target) + w->placement.bias, 0);
		break;
	case SITE_LAND:
	case SITE_SWITCH:
		push_new_stack_pointer(w, &moved->insn);
		break;
	case SITE_SYSCALL:
	case SITE_SYSCALL_NEXT:
		push_constant(w, w->plan->request.watches);
		break;
	case SITE_LOOP:
		push_constant(w, (int32_t)(moved->insn.vaddr - w->plan->start));
		break;
	case SITE_RING_REGISTER:
		push_constant(w, WATCH_RING_REGISTER);
		break;
	default:
		push_constant(w, 0);
		break;
	}
}

static void begin_probe(struct writer *w)
{
	writer_mark(w, 0, true);
	writer_put(w, "\x48\x8d\x64\x24\x80", 5);
	writer_mark(w, RED_ZONE, true);
}

/* `detour` leads from the recorder's usual entry to the one that is to be called. */
static void end_probe(struct writer *w, int32_t id, uint32_t detour)
{
	writer_mark(w, RED_ZONE + WORD, true);
	push_constant(w, id);
	writer_mark(w, RED_ZONE + 2 * WORD, true);
	put_byte(w, OPCODE_CALL);
	put_relative(w, w->placement.recorder + detour, 0);
}

void emit_value_probe(struct writer *w, unsigned slot, int32_t id)
{
	unsigned number = slot >= VALUE_OUT_POINTER ? DWARF_RDI : slot;
	static const uint8_t encodings[] = { 0, 2, 1, 3, 6, 7, 5, 4 };
	bool is_vector = number >= DWARF_XMM0;

	begin_probe(w);
	if (number >= G_N_ELEMENTS(encodings) && !is_vector)
		put_byte(w, 0x41);
	put_byte(w, 0x50 | (is_vector			       ? 0
			    : number < G_N_ELEMENTS(encodings) ? encodings[number]
							       : number & 7));
	if (is_vector) {
		writer_mark(w, RED_ZONE + WORD, true);
		/* movq %xmmN, (%rsp) */
		writer_put(w, (uint8_t[]){ 0x66, 0x0f, 0xd6, 4 | (number - DWARF_XMM0) << 3, 0x24 },
			   5);
	}
	end_probe(w, id, 0);
}

void emit_constant_probe(struct writer *w, uint32_t value, int32_t id)
{
	begin_probe(w);
	push_constant(w, (int32_t)value);
	end_probe(w, id, 0);
}

void emit_branch(struct writer *w, const struct moved *moved, emit_taken_path *put_taken_path)
{
	const struct insn *insn = &moved->insn;
	const uint8_t *bytes = writer_original(w->code, insn);
	uint8_t opcode = bytes[insn->relative_at - 1];
	bool has_long_form = (opcode & 0xf0) == 0x70 || (opcode & 0xf0) == 0x80;

	if (has_long_form && !(moved->sites & (SITE_BIT(SITE_TAIL) | SITE_BIT(SITE_IMPORT)))) {
		put_byte(w, 0x0f);
		put_byte(w, 0x80 | (opcode & 0xf));
		put_relative(w, writer_destination(w->plan, &w->placement, moved), 0);
		return;
	}
	/* The branch itself hops over a short jump, which in turn hops over the taken path. */
	writer_put(w, bytes, insn->relative_at);
	writer_put(w, "\x02\0\0\0", insn->len - insn->relative_at);
	w->state = (struct stub_mark){ .vaddr = insn_end(insn) };
	writer_mark(w, 0, false);
	writer_put(w, "\xeb\0", 2);
	uint32_t taken_at = w->at;

	put_taken_path(w, moved);
	if (w->bytes)
		w->bytes[taken_at - 1] = w->at - taken_at;
}

/* The call becomes a push and a jump. */
void emit_call(struct writer *w, const struct insn *insn)
{
	uint64_t return_address = insn_end(insn) + w->placement.bias;

	writer_put(w, "\xff\x35", 2);
	uint32_t displacement_at = w->at;

	put_int32(w, 0);
	writer_mark(w, WORD, false);
	if (insn->kind == INSN_CALL) {
		put_byte(w, OPCODE_JUMP);
		put_relative(w, insn->target + w->placement.bias, 0);
	} else {
		put_operand(w, insn, GROUP5_JUMP, WORD);
	}
	if (w->bytes)
		w->bytes[displacement_at] = w->at - displacement_at - sizeof(int32_t);
	writer_put(w, &return_address, sizeof(return_address));
}

void emit_copy(struct writer *w, const struct insn *insn)
{
	const uint8_t *bytes = writer_original(w->code, insn);

	if (!insn->pc_relative) {
		writer_put(w, bytes, insn->len);
		return;
	}
	unsigned rest_at = insn->relative_at + sizeof(int32_t);

	writer_put(w, bytes, insn->relative_at);
	put_relative(w, insn->target + w->placement.bias, insn->len - rest_at);
	writer_put(w, bytes + rest_at, insn->len - rest_at);
}

/* The recorder computes the same, to fill the cache. */
static uint32_t quick_hash(const struct writer *w, const struct moved *moved, enum site_kind kind,
			   uint32_t id)
{
	uint32_t value = kind == SITE_IMPORT ? moved->insn.target - w->plan->start : 0;

	return ((id ^ value * COUNT_MULTIPLIER) + 1) * COUNT_MULTIPLIER;
}

static void put_model(struct writer *w, uint32_t start, uint32_t end)
{
	writer_put(w, quick_count_code + (w->at - start), end - (w->at - start));
}

static void put_two_pops(struct writer *w, uint32_t start, uint32_t at)
{
	put_model(w, start, at + 1);
	writer_mark(w, RED_ZONE + WORD, true);
	put_model(w, start, at + 2);
	w->state.has_saved_scratch = false;
	writer_mark(w, RED_ZONE, true);
}

static void put_quick_count(struct writer *w, const struct moved *moved, enum site_kind kind,
			    int32_t id)
{
	const struct quick_count_layout *at = &quick_count_layout;
	uint32_t start = w->at, hash = quick_hash(w, moved, kind, id);
	struct stub_mark before = w->state;

	begin_probe(w);
	put_model(w, start, at->pushed_one);
	writer_mark(w, RED_ZONE + WORD, true);
	put_model(w, start, at->saved);
	w->state.has_saved_scratch = true;
	writer_mark(w, RED_ZONE + 2 * WORD, true);
	put_model(w, start, at->control - sizeof(int32_t));
	put_relative(w, w->placement.recorder - recorder_layout.entry, 0);
	if (kind == SITE_LOOP) {
		put_model(w, start, at->value);
		writer_put(w, "\x66\x90\xb9", 3); /* a nop, and a mov to ecx */
		put_int32(w, (int32_t)(moved->insn.vaddr - w->plan->start));
	}
	put_model(w, start, at->slot - sizeof(int32_t));
	put_int32(w, RING_CACHE + WORD * (hash >> (32 - RING_CACHE_BITS)));
	put_model(w, start, at->key - sizeof(int32_t));
	put_int32(w, hash);
	put_model(w, start, at->missed);
	put_two_pops(w, start, at->missed);
	push_value(w, moved, kind);
	end_probe(w, id, counter_layout.entry - recorder_layout.entry);

	/* A tail call's mark is of its target, where nothing has fired yet. */
	if (kind != SITE_LOOP)
		w->state.probed = w->state.only_entered = kind == SITE_ENTRY;
	w->state.is_equivalent = kind == SITE_IMPORT;
	w->state.is_aside = true;
	writer_mark(w, 0, false);
	emit_short_jump(w, w->placement.stub + start + at->end);
	put_model(w, start, at->hit);

	w->state = before;
	w->state.has_saved_scratch = true;
	writer_mark(w, RED_ZONE + 2 * WORD, true);
	put_model(w, start, at->counted);
	w->state.is_finishing = true;
	writer_mark(w, RED_ZONE + 2 * WORD, true);
	put_two_pops(w, start, at->counted);
	put_model(w, start, at->end);
	w->state = before;
}

void emit_probe(struct writer *w, const struct moved *moved, enum site_kind kind, int32_t id)
{
	/* Or else the counter could be read before the load that handed this stack to the thread.
	 */
	if (kind == SITE_LAND || kind == SITE_SWITCH) {
		writer_mark(w, 0, true);
		writer_put(w, "\x0f\xae\xe8", 3); /* lfence */
	}
	if (writer_counts(w, kind) && kind != SITE_TAIL) {
		put_quick_count(w, moved, kind, id);
		return;
	}
	begin_probe(w);
	push_value(w, moved, kind);
	end_probe(w, id, writer_counts(w, kind) ? counter_layout.entry - recorder_layout.entry : 0);
}

void emit_jump(struct writer *w, uint64_t addr)
{
	put_byte(w, OPCODE_JUMP);
	put_relative(w, addr, 0);
}

void emit_patch(struct writer *w, const struct moved *moved, uint64_t addr)
{
	if (moved->in_place) {
		writer_put(w, writer_original(w->code, &moved->insn), moved->insn.relative_at);
		put_relative(w, addr, 0);
		return;
	}
	if (w->code->is_generated)
		put_byte(w, PREFIX_CS);
	emit_jump(w, addr);
}

void emit_short_jump(struct writer *w, uint64_t addr)
{
	put_byte(w, OPCODE_SHORT_JUMP);
	put_byte(w, addr - (w->placement.stub + w->at + 1));
}
