#include "tracer/ring/recorder_exit.h"

#include "disasm/stub/recorder.h"
#include "disasm/stub/x86_64/counter.h"
#include "disasm/stub/x86_64/frame.h"
#include "disasm/stub/x86_64/quick_count.h"
#include "tracer/target/proc/memory.h"

enum {
	FLAGS_OF_LAHF = 0xd5,
	FLAG_OVERFLOW = 0x800,
	WORD = 8,
	RED_ZONE = 128,
};

/* The offset of `pc`, or in the counter, that of the place in the rest which has the same state. */
static uint32_t offset_of(uint64_t recorder, uint64_t pc)
{
	uint32_t at = pc - recorder;

	if (at < counter_layout.entry)
		return at;
	if (at >= counter_layout.done && at < counter_layout.cold)
		return recorder_layout.done + at - counter_layout.done;
	return MIN(recorder_layout.entry + at - counter_layout.entry, recorder_layout.flags_saved);
}

static bool restore_scratch(struct user_regs_struct *raw, int memory, uint32_t at)
{
	uint64_t frame[-FRAME_R9 / WORD];
	const uint64_t *sp = frame - FRAME_R9 / WORD;

	if (!memory_read(memory, raw->rsp + FRAME_R9, frame, sizeof(frame)))
		return false;
	raw->rax = sp[FRAME_RAX / WORD];
	raw->rcx = sp[FRAME_RCX / WORD];
	raw->rdx = sp[FRAME_RDX / WORD];
	if (at >= recorder_layout.flags_saved) {
		uint64_t flags = sp[FRAME_FLAGS / WORD];

		raw->eflags &= ~(uint64_t)(FLAGS_OF_LAHF | FLAG_OVERFLOW);
		raw->eflags |= (flags >> 8 & FLAGS_OF_LAHF) | (flags & 1 ? FLAG_OVERFLOW : 0);
	}
	if (at >= recorder_layout.sleeping && at < recorder_layout.awake) {
		raw->rdi = sp[FRAME_RDI / WORD];
		raw->rsi = sp[FRAME_RSI / WORD];
		raw->r10 = sp[FRAME_R10 / WORD];
		raw->r11 = sp[FRAME_R11 / WORD];
		raw->r8 = sp[FRAME_R8 / WORD];
		raw->r9 = sp[FRAME_R9 / WORD];
	}
	return true;
}

enum recorder_exit recorder_exit(struct regs *regs, int memory, uint64_t recorder,
				 struct record *record)
{
	struct user_regs_struct *raw = &regs->raw;
	uint32_t at = offset_of(recorder, raw->rip);
	uint64_t pushed[FRAME_VALUE / WORD + 1];

	/* Until the scratch registers are saved, the stack under the frame may not even exist. */
	if (!memory_read(memory, raw->rsp, pushed, sizeof(pushed)) ||
	    (at >= recorder_layout.saved && !restore_scratch(raw, memory, at)))
		return RECORDER_UNREADABLE;
	raw->rip = pushed[FRAME_RETURN / WORD];
	raw->rsp += FRAME_END;
	raw->orig_rax = NO_SYSCALL;
	*record = (struct record){ .site = (int32_t)pushed[FRAME_SITE / WORD],
				   .sp = raw->rsp,
				   .value = pushed[FRAME_VALUE / WORD] };
	return at >= recorder_layout.done && at < recorder_layout.cold ? RECORDER_FIRED
								       : RECORDER_UNFIRED;
}

const unsigned recorder_frame_size = FRAME_END - FRAME_RBX;

struct regs recorder_regs_of_frame(const uint64_t *frame, uint64_t sp)
{
	const uint64_t *at = frame - FRAME_RBX / WORD;

	return (struct regs){ .raw = { .rip = at[FRAME_RETURN / WORD],
				       .rsp = sp,
				       .rbp = at[FRAME_RBP / WORD],
				       .rbx = at[FRAME_RBX / WORD],
				       .rdi = at[FRAME_RDI / WORD] } };
}

bool recorder_exit_skip_ring(uint64_t recorder, uint64_t *pc)
{
	extern const uint32_t recorder_abandon_at;
	uint32_t at = offset_of(recorder, *pc);

	if (at >= recorder_layout.sleeping && at < recorder_layout.awake)
		*pc = recorder + MAX(at, recorder_abandon_at);
	else if (at >= recorder_layout.cold ||
		 (at >= recorder_layout.flags_saved && at < recorder_layout.done))
		*pc = recorder + recorder_layout.done;
	return true;
}

bool recorder_exit_reads_counter(uint64_t recorder, uint64_t pc)
{
	return !memcmp(recorder_code + (pc - recorder), "\x0f\x31", 2);
}

void recorder_unpush(struct regs *regs, int memory, unsigned pushed, bool has_saved_scratch)
{
	uint64_t saved[2];

	regs->raw.rsp += pushed;
	if (!has_saved_scratch ||
	    !memory_read(memory, regs->raw.rsp - RED_ZONE - sizeof(saved), saved, sizeof(saved)))
		return;
	regs->raw.rcx = saved[0];
	regs->raw.rax = saved[1];
}

uint64_t recorder_exit_skip_table(int memory, uint64_t pc)
{
	const struct quick_count_layout *layout = &quick_count_layout;
	g_autofree uint8_t *before = g_malloc0(layout->counted);

	memory_read(memory, pc - layout->counted, before, layout->counted);
	for (uint32_t at = layout->control; at < layout->counted; at++)
		if ((at <= layout->missed || at >= layout->hit) &&
		    !memcmp(before + layout->counted - at, quick_count_code,
			    layout->control - sizeof(int32_t)))
			return pc - at + layout->counted;
	return pc;
}
