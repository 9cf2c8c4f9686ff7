#include "tracer/image/bare_frames.h"

#include "disasm/decode/aarch64/encoding.h"
#include "disasm/decode/aarch64/fetch.h"

enum {
	FP = 29,
	SP = 31,
	PC = 32,
	WORD = 8,
	/* Past the siginfo, the start of the context, and the fault's address. */
	SAVED_REGISTERS_AT = 128 + 176 + WORD,
};

#define SIGNAL_RETURN 0xd2801168 /* mov x8, #SYS_rt_sigreturn */
#define SET_FRAME 0x910003fd /* mov x29, sp */
#define RETURN 0xd65f03c0

/* The caller's stack pointer is only a lower bound: a frame's record may be anywhere in it. */
const struct frame_rule bare_frames_chain = { FP, .cfa_offset = 2 * WORD,
					      .saved_at = { [FP] = -2 * WORD, [LINK] = -WORD } };

static struct frame_rule signal_rule(void)
{
	struct frame_rule rule = { SP, .is_signal_return = true };

	for (int i = 0; i <= PC; i++)
		rule.saved_at[i] = SAVED_REGISTERS_AT + i * WORD;
	return rule;
}

struct frame_rule bare_frames_rule(const struct code *code, uint64_t start, uint64_t vaddr,
				   bool is_return_address)
{
	if (word_at(code, vaddr) == SIGNAL_RETURN)
		return signal_rule();
	/* Past a landing pad or a signing, and then stp x29, x30, [sp, #-size]! */
	start += IS(word_at(code, start), 0xfffff01f, 0xd503201f) ? INSN_LEN : 0;
	uint32_t push = word_at(code, start);
	int64_t size = -signed_field(push, 15, 7) * WORD;

	if (!is_return_address && (vaddr <= start || word_at(code, vaddr) == RETURN))
		return (struct frame_rule){ SP, .has_live_link = true };
	if (!IS(push, 0xffc07fff, 0xa9807bfd) || word_at(code, start + INSN_LEN) != SET_FRAME)
		return (struct frame_rule){ 0 };
	return (struct frame_rule){ vaddr == start + INSN_LEN ? SP : FP, size,
				    .saved_at = { [FP] = -size, [LINK] = WORD - size } };
}

const struct frame_rule *bare_frames_of_generated(uint64_t first_word G_GNUC_UNUSED)
{
	return &bare_frames_chain;
}
