/*
 * A probe is:  stp x30, VALUE, [sp, #-FRAME_END]!;  ID into the frame;  bl recorder;
 * ldr x30, [sp], #FRAME_END. Once it is in the frame, x30 is the only scratch register.
 */
#include "disasm/stub/emit.h"

#include "disasm/decode/aarch64/encoding.h"
#include "disasm/decode/aarch64/fetch.h"
#include "disasm/decode/import.h"
#include "disasm/shared.h"
#include "disasm/stub/aarch64/frame.h"

#define OP_B 0x14000000U
#define OP_BL 0x94000000U
#define OP_ADRP 0x90000000U
#define OP_ADD 0x91000000U
#define OP_MOV 0xaa0003e0U
#define OP_MOVZ_W 0x52800000U
#define OP_MOVK_W_HIGH 0x72a00000U
#define OP_LOAD 0xf9400000U
#define OP_STORE 0xf9000000U
#define OP_STORE_W 0xb9000000U
#define OP_STORE_D 0xfd000000U
#define OP_PUSH_PAIR 0xa9800000U
#define OP_POP 0xf8400400U
#define OP_XPACLRI 0xd50320ffU /* strips x30's signature; a nop where there are none */
#define OP_RETAASPPCR 0xd65f0be0U
#define LINKS (1U << 21) /* set in blr, clear in br */

enum {
	FRAME_POINTER = 29,
	CALL_SCRATCH = 16,
};

static void put_word(struct writer *w, uint32_t word)
{
	writer_put(w, &word, sizeof(word));
}

static uint64_t here(const struct writer *w)
{
	return w->placement.stub + w->at;
}

static uint32_t fit(struct writer *w, int64_t value, unsigned width)
{
	w->out_of_reach |= signed_field(value, 0, width) != value;
	return field(value, 0, width);
}

static void put_branch_to(struct writer *w, uint32_t operation, uint64_t addr)
{
	put_word(w, operation | fit(w, (int64_t)(addr - here(w)) / INSN_LEN, 26));
}

void emit_jump(struct writer *w, uint64_t addr)
{
	put_branch_to(w, OP_B, addr);
}

static void put_address(struct writer *w, unsigned reg, uint64_t addr)
{
	uint32_t pages = fit(w, (int64_t)((addr >> 12) - (here(w) >> 12)), 21);

	put_word(w, OP_ADRP | (pages & 3) << 29 | pages >> 2 << 5 | reg);
	put_word(w, OP_ADD | field(addr, 0, 12) << 10 | reg << 5 | reg);
}

static void put_in_frame(struct writer *w, uint32_t store, unsigned reg, unsigned offset,
			 unsigned size)
{
	put_word(w, store | offset / size << 10 | SP_OR_ZERO << 5 | reg);
}

static void open_frame(struct writer *w, unsigned value, bool in_probe)
{
	writer_mark(w, 0, in_probe);
	put_word(w, OP_PUSH_PAIR | field(-FRAME_END / 8, 0, 7) << 15 | value << 10 |
			    SP_OR_ZERO << 5 | LINK);
	writer_mark(w, FRAME_END, in_probe);
}

static void close_frame(struct writer *w)
{
	put_word(w, OP_POP | FRAME_END << 12 | SP_OR_ZERO << 5 | LINK);
}

static void put_constant(struct writer *w, uint32_t value)
{
	put_word(w, OP_MOVZ_W | field(value, 0, 16) << 5 | LINK);
	put_word(w, OP_MOVK_W_HIGH | field(value, 16, 16) << 5 | LINK);
}

static void end_probe(struct writer *w, uint32_t id)
{
	put_constant(w, id);
	put_in_frame(w, OP_STORE_W, LINK, FRAME_SITE, sizeof(id));
	put_branch_to(w, OP_BL, w->placement.recorder);
	w->state.is_finishing = true;
	writer_mark(w, FRAME_END, true);
	w->state.is_finishing = false;
	close_frame(w);
}

void emit_value_probe(struct writer *w, unsigned slot, int32_t id)
{
	bool is_vector = slot >= FIRST_VECTOR_BIT && slot < VALUE_OUT_POINTER;

	open_frame(w, slot < FIRST_VECTOR_BIT ? slot : 0, true);
	if (is_vector)
		put_in_frame(w, OP_STORE_D, slot - FIRST_VECTOR_BIT, FRAME_VALUE, sizeof(uint64_t));
	end_probe(w, id);
}

void emit_constant_probe(struct writer *w, uint32_t value, int32_t id)
{
	open_frame(w, SP_OR_ZERO, true);
	put_constant(w, value);
	put_in_frame(w, OP_STORE, LINK, FRAME_VALUE, sizeof(uint64_t));
	end_probe(w, id);
}

/* Runs the instruction with x30 as its destination. */
static void compute_new_stack_pointer(struct writer *w, uint32_t word)
{
	put_word(w, (word & ~SP_OR_ZERO) | LINK);
	if (source_of(word) == SP_OR_ZERO)
		put_word(w, OP_ADD | FRAME_END << 10 | LINK << 5 | LINK);
}

static void compute_target(struct writer *w, uint32_t word)
{
	put_word(w, OP_MOV | source_of(word) << 16 | LINK);
	put_word(w, OP_XPACLRI);
}

/* Leaves the record's value in x30. False if it is 0. */
static bool compute_value(struct writer *w, const struct moved *moved, enum site_kind kind)
{
	uint32_t word = word_at(w->code, moved->insn.vaddr);

	if (kind == SITE_MARKER || (kind == SITE_TAIL && moved->insn.kind != INSN_JUMP_INDIRECT))
		return false;
	/* A return that checks a signature always uses x30. */
	if (kind == SITE_ENTRY ||
	    (kind == SITE_RETURN && (word & 0x800 || IS_RETURN_WITH_LABEL(word)))) {
		put_word(w, OP_XPACLRI);
	} else if (kind == SITE_RETURN || kind == SITE_TAIL) {
		compute_target(w, word);
	} else if (kind == SITE_IMPORT && writer_counts(w, kind)) {
		put_constant(w, moved->insn.target - w->plan->start);
	} else if (kind == SITE_IMPORT) {
		put_address(w, LINK, import_slot(w->code, moved->insn.target) + w->placement.bias);
		put_word(w, OP_LOAD | LINK << 5 | LINK);
	} else if (kind == SITE_LOOP) {
		put_constant(w, moved->insn.vaddr - w->plan->start);
	} else if (kind >= SITE_SYSCALL) {
		put_word(w, OP_MOVZ_W |
				    (kind == SITE_RING_REGISTER ? WATCH_RING_REGISTER
								: w->plan->request.watches)
					    << 5 |
				    LINK);
	} else if (w->code->is_generated) {
		put_word(w, OP_MOV | FRAME_POINTER << 16 | LINK);
	} else {
		compute_new_stack_pointer(w, word);
	}
	return true;
}

void emit_probe(struct writer *w, const struct moved *moved, enum site_kind kind, int32_t id)
{
	open_frame(w, SP_OR_ZERO, true);
	if (compute_value(w, moved, kind))
		put_in_frame(w, OP_STORE, LINK, FRAME_VALUE, sizeof(uint64_t));
	end_probe(w, id);
}

/* The branch itself hops over a jump, which in turn hops over the taken path. */
void emit_branch(struct writer *w, const struct moved *moved, emit_taken_path *put_taken_path)
{
	uint32_t word = word_at(w->code, moved->insn.vaddr);
	uint32_t offset_bits = field(UINT32_MAX, 0, branch_width(word)) << 5;

	put_word(w, (word & ~offset_bits) | 2 << 5);
	w->state = (struct stub_mark){ .vaddr = insn_end(&moved->insn) };
	writer_mark(w, 0, false);
	uint32_t hop_at = w->at;

	put_word(w, 0);
	put_taken_path(w, moved);
	word = OP_B | (w->at - hop_at) / INSN_LEN;
	if (w->bytes)
		memcpy(w->bytes + hop_at, &word, sizeof(word));
}

/* Until the last instruction, it only writes registers that the call would. */
void emit_call(struct writer *w, const struct insn *insn)
{
	uint32_t word = word_at(w->code, insn->vaddr);

	if (insn->kind == INSN_CALL_INDIRECT && source_of(word) == LINK) {
		put_word(w, OP_MOV | LINK << 16 | CALL_SCRATCH);
		word = (word & ~(SP_OR_ZERO << 5)) | CALL_SCRATCH << 5;
		w->state.is_equivalent = false;
		writer_mark(w, 0, false);
	}
	put_address(w, LINK, insn_end(insn) + w->placement.bias);
	if (insn->kind == INSN_CALL)
		emit_jump(w, insn->target + w->placement.bias);
	else
		put_word(w, word & ~LINKS);
}

static void put_literal_load(struct writer *w, uint32_t word, uint64_t addr)
{
	/* By size: w, x, sw and a prefetch; then s, d and q. */
	static const uint32_t loads[2][4] = { { 0xb9400000, OP_LOAD, 0xb9800000, 0xf9800000 },
					      { 0xbd400000, 0xfd400000, 0x3dc00000, 0 } };
	bool is_vector = field(word, 26, 1);
	uint32_t load = loads[is_vector][field(word, 30, 2)];
	unsigned reg = destination_of(word);

	if (is_vector) {
		open_frame(w, SP_OR_ZERO, false);
		put_address(w, LINK, addr);
		put_word(w, load | LINK << 5 | reg);
		close_frame(w);
	} else if (reg != SP_OR_ZERO && field(word, 30, 2) != 3) {
		put_address(w, reg, addr);
		put_word(w, load | reg << 5 | reg);
	} else {
		put_word(w, 0xd503201f); /* nop */
	}
}

/* The label is out of reach, so it goes in a register that no caller can count on. */
static void put_return_with_label(struct writer *w, uint32_t word, uint64_t addr)
{
	uint32_t key = field(word, 21, 1);

	put_address(w, CALL_SCRATCH, addr - (uint64_t)field(word, 5, 16) * INSN_LEN);
	put_word(w, OP_RETAASPPCR | key << 10 | CALL_SCRATCH);
}

void emit_copy(struct writer *w, const struct insn *insn)
{
	uint32_t word = word_at(w->code, insn->vaddr);

	if ((IS_ADR(word) || IS_ADRP(word)) && destination_of(word) != SP_OR_ZERO)
		put_address(w, destination_of(word),
			    address_of(word, insn->vaddr) + w->placement.bias);
	else if (IS_LITERAL_LOAD(word))
		put_literal_load(w, word, insn->target + w->placement.bias);
	else if (IS_RETURN_WITH_LABEL(word))
		put_return_with_label(w, word, insn->vaddr + w->placement.bias);
	else
		put_word(w, word);
}

void emit_patch(struct writer *w, const struct moved *moved G_GNUC_UNUSED, uint64_t addr)
{
	emit_jump(w, addr);
}

/* All jumps have the same length here. */
void emit_short_jump(struct writer *w, uint64_t addr)
{
	emit_jump(w, addr);
}
