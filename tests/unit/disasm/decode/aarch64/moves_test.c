/* A prologue as LLVM writes it for unoptimised code. */
#include "disasm/prologue.h"
#include "tests/unit/disasm/sample.h"
#include "tests/unit/suites.h"

enum {
	FRAME_POINTER = 29,
	FIRST_VECTOR = 64,
};

static const char text[] = "["
			   " ff0301d1" /* sub sp, sp, #64 */
			   " fd7b03a9" /* stp x29, x30, [sp, #48] */
			   " fdc30091" /* add x29, sp, #48 */
			   " a0c31fb8" /* stur w0, [x29, #-4] */
			   " e10700f9" /* str x1, [sp, #8] */
			   " e00300fd" /* str d0, [sp] */
			   " e80302aa" /* mov x8, x2 */
			   " e80b00f9" /* str x8, [sp, #16] */
			   " 690440f9" /* ldr x9, [x3, #8] */
			   " e90f00f9" /* str x9, [sp, #24] */
			   " 84040091" /* add x4, x4, #1 */
			   " e41300f9" /* str x4, [sp, #32] */
			   " c0035fd6 ]";

static const struct {
	int offset;
	struct byte_origin origin;
} slots[] = {
	{ -20, { ORIGIN_REGISTER, .reg = 0 } },
	{ -53, { ORIGIN_REGISTER, .reg = 1, .offset = 3 } },
	{ -64, { ORIGIN_REGISTER, .reg = FIRST_VECTOR } },
	{ -48, { ORIGIN_REGISTER, .reg = 2 } },
	{ -40, { ORIGIN_MEMORY, .reg = 3, .offset = 8 } },
	{ -32, { .kind = ORIGIN_UNKNOWN } },
};

TEST_LOOP(a_slot_is_traced_back_to_the_entry, G_N_ELEMENTS(slots))
{
	g_autoptr(sample_t) sample = sample_new(&(struct source){ .text = text });
	struct prologue *prologue = prologue_follow(
		&sample->code, (struct extent){ .vaddr = SAMPLE_TEXT, .size = sample->text->len },
		0);
	struct byte_origin origin = prologue_stored(prologue, slots[_i].offset);
	int64_t frame;

	ck_assert(prologue_frame_offset(prologue, FRAME_POINTER, &frame));
	ck_assert_int_eq(frame, -16);
	ck_assert_int_eq(origin.kind, slots[_i].origin.kind);
	ck_assert_int_eq(origin.reg, slots[_i].origin.reg);
	ck_assert_int_eq(origin.offset, slots[_i].origin.offset);
	prologue_free(prologue);
}
