#include "tracer/ring/recorder_exit.h"

#include "disasm/decode/aarch64/encoding.h"
#include "disasm/stub/aarch64/frame.h"
#include "disasm/stub/recorder.h"
#include "tracer/ring/aarch64/sve_restore.h"
#include "tracer/target/proc/memory.h"

#define FLAGS UINT64_C(0xf0000000)
#define WORD sizeof(uint64_t)

extern const uint32_t recorder_counted_at, recorder_copying[2];

enum recorder_exit recorder_exit(struct regs *regs, int memory, uint64_t recorder,
				 struct record *record)
{
	struct user_regs_struct *raw = &regs->raw;
	uint32_t at = raw->pc - recorder;
	uint64_t frame[FRAME_GAP / WORD];

	if (!memory_read(memory, raw->sp, frame, sizeof(frame)))
		return RECORDER_UNREADABLE;
	sve_restore(regs, memory, at);
	if (at >= recorder_layout.saved) {
		memcpy(&raw->regs[0], &frame[FRAME_X0 / WORD], 4 * WORD);
		memcpy(&raw->regs[8], &frame[FRAME_X8 / WORD], 2 * WORD);
	}
	if (at >= recorder_copying[0] && at < recorder_copying[1])
		memcpy(&raw->regs[4], &frame[FRAME_X4 / WORD], 2 * WORD);
	if (at >= recorder_layout.flags_saved)
		raw->pstate = (raw->pstate & ~FLAGS) | (frame[FRAME_FLAGS / WORD] & FLAGS);
	/* The stub's next instruction closes the frame, which is done here. */
	raw->pc = raw->regs[LINK] + INSN_LEN;
	raw->regs[LINK] = frame[FRAME_LINK / WORD];
	raw->sp += FRAME_END;
	*record = (struct record){ .site = (int32_t)frame[FRAME_SITE / WORD],
				   .sp = raw->sp,
				   .value = frame[FRAME_VALUE / WORD] };
	bool has_fired = (at >= recorder_layout.done && at < recorder_layout.cold) ||
			 at == recorder_counted_at;

	return has_fired ? RECORDER_FIRED : RECORDER_UNFIRED;
}

const unsigned recorder_frame_size = FRAME_END;

struct regs recorder_regs_of_frame(const uint64_t *frame, uint64_t sp)
{
	struct regs regs = { .raw = { .sp = sp, .pc = frame[FRAME_X29 / WORD + 1] + INSN_LEN } };

	regs.raw.regs[LINK - 1] = frame[FRAME_X29 / WORD];
	regs.raw.regs[LINK] = frame[FRAME_LINK / WORD];
	return regs;
}

void recorder_unpush(struct regs *regs, int memory, unsigned pushed,
		     bool has_saved_scratch G_GNUC_UNUSED)
{
	memory_read(memory, regs->raw.sp + FRAME_LINK, &regs->raw.regs[LINK], WORD);
	regs->raw.sp += pushed;
}

/* No register of the thread's points to the ring, so keeping that mapped is all that it takes. */
bool recorder_exit_skip_ring(uint64_t recorder G_GNUC_UNUSED, uint64_t *pc G_GNUC_UNUSED)
{
	return false;
}

bool recorder_exit_reads_counter(uint64_t recorder, uint64_t pc)
{
	static const uint32_t read_counter = 0xd53be040; /* mrs x0, cntvct_el0 */

	return !memcmp(recorder_code + (pc - recorder), &read_counter, sizeof(read_counter));
}

/* Only the recorder touches the table here. */
uint64_t recorder_exit_skip_table(int memory G_GNUC_UNUSED, uint64_t pc)
{
	return pc;
}
