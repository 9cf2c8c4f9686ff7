#include "tracer/image/bare_frames.h"

#include <string.h>
#include <sys/ucontext.h>

enum {
	RBP = 6,
	RSP = 7,
	RIP = 16,
	WORD = 8,
};

#define LANDING "\xf3\x0f\x1e\xfa"
#define PUSH_FRAME "\x55"
#define SET_FRAME "\x48\x89\xe5"
/* sub $8,%rsp; call *register */
#define ALIGN_AND_CALL "\x48\x83\xec\x08\xff"
#define RETURN "\xc3"
/* mov $SYS_rt_sigreturn,%rax; syscall */
#define SIGNAL_RETURN "\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05"
#define HAS(code, vaddr, text) has_bytes(code, vaddr, text, sizeof(text) - 1)

static bool has_bytes(const struct code *code, uint64_t vaddr, const char *expected, size_t size)
{
	uint64_t available;
	const uint8_t *bytes = code_bytes(code->texts, vaddr, &available);

	return bytes && available >= size && !memcmp(bytes, expected, size);
}

static struct frame_rule signal_rule(void)
{
	static const uint8_t slots[] = {
		REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_R8,
		REG_R9,	 REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP,
	};
	struct frame_rule rule = { RSP, .is_signal_return = true };

	for (int i = 0; i <= RIP; i++)
		rule.saved_at[i] = offsetof(ucontext_t, uc_mcontext.gregs) + slots[i] * WORD;
	return rule;
}

const struct frame_rule bare_frames_chain = { RBP, .cfa_offset = 2 * WORD,
					      .saved_at = { [RBP] = -2 * WORD, [RIP] = -WORD } };

struct frame_rule bare_frames_rule(const struct code *code, uint64_t start, uint64_t vaddr,
				   bool is_return_address)
{
	struct frame_rule framed = bare_frames_chain;

	start += HAS(code, start, LANDING) ? strlen(LANDING) : 0;
	if (HAS(code, vaddr, SIGNAL_RETURN))
		return signal_rule();
	if (!is_return_address && (vaddr <= start || HAS(code, vaddr, RETURN)))
		return (struct frame_rule){ RSP, .cfa_offset = WORD, .saved_at[RIP] = -WORD };
	if (!code->is_go && !HAS(code, start, PUSH_FRAME SET_FRAME))
		return (struct frame_rule){ 0 };
	if (vaddr == start + strlen(PUSH_FRAME))
		framed.cfa_register = RSP;
	return framed;
}

const struct frame_rule *bare_frames_of_generated(uint64_t first_word)
{
	static const struct frame_rule aligned = { RSP, .cfa_offset = 2 * WORD,
						   .saved_at[RIP] = -WORD };
	bool has_landing = !memcmp(&first_word, LANDING, strlen(LANDING));
	size_t skipped = has_landing ? strlen(LANDING) : 0;

	return memcmp((const char *)&first_word + skipped, ALIGN_AND_CALL,
		      MIN(WORD - skipped, strlen(ALIGN_AND_CALL)))
		       ? &bare_frames_chain
		       : &aligned;
}
