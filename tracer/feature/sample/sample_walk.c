#include "tracer/feature/sample/sample_walk.h"

#include "tracer/image/bare_frames.h"
#include "tracer/target/proc/memory.h"
#include "tracer/target/regs.h"

enum {
	MAX_FRAMES = 1024,
	LARGEST_FRAME = 1 << 20,
	LIVE_BYTES = 16 << 10,
};

struct walk {
	const struct cpu_sample *sample;
	uint64_t regs[FRAME_RULE_REGISTERS];
	uint64_t live_addr;
	size_t live_size;
	uint8_t live[LIVE_BYTES];
};

static bool copy_word(const uint8_t *bytes, size_t size, uint64_t offset, uint64_t *word)
{
	return offset < size && size - offset >= sizeof(*word) &&
	       memcpy(word, bytes + offset, sizeof(*word));
}

/* Frames beyond the sample's copy are old, so they are taken to be as they are now. */
static bool read_word(struct walk *walk, uint64_t addr, uint64_t *word)
{
	const struct cpu_sample *sample = walk->sample;

	if (copy_word(sample->stack, sample->stack_size, addr - sample->regs[regs_columns.sp],
		      word) ||
	    copy_word(walk->live, walk->live_size, addr - walk->live_addr, word))
		return true;
	walk->live_addr = addr;
	walk->live_size = memory_peek(sample->tid, addr, walk->live, LIVE_BYTES);
	return copy_word(walk->live, walk->live_size, 0, word);
}

enum step {
	STEP_TAKEN,
	STEP_OUTERMOST,
	STEP_FAILED,
};

static enum step step_out(struct walk *walk, const struct frame_rule *rule, bool is_return_address)
{
	uint64_t *regs = walk->regs, sp = regs[regs_columns.sp];
	uint64_t cfa = regs[rule->cfa_register] + rule->cfa_offset;
	unsigned link = rule->is_signal_return ? regs_columns.pc : regs_columns.return_address;
	bool is_live = rule->has_live_link && link != regs_columns.pc && !is_return_address;

	if (!rule->saved_at[link] && !is_live)
		return rule->has_live_link ? STEP_OUTERMOST : STEP_FAILED;
	if (!regs[rule->cfa_register])
		return STEP_OUTERMOST;
	regs[regs_columns.sp] = cfa;
	/* In an epilogue, a register that lies under the stack pointer has been loaded already. */
	for (unsigned i = regs_columns.count; i-- > 0;)
		if (rule->saved_at[i] && (cfa + rule->saved_at[i] >= sp || is_return_address) &&
		    !read_word(walk, cfa + rule->saved_at[i], &regs[i]))
			return STEP_FAILED;
	regs[regs_columns.pc] = regs_strip(regs[link]);
	return regs[regs_columns.pc] ? STEP_TAKEN : STEP_OUTERMOST;
}

static bool is_blank(const struct frame_rule *rule)
{
	return !rule->saved_at[regs_columns.return_address] && !rule->has_live_link &&
	       !rule->is_signal_return;
}

bool sample_walk(GHashTable *places, struct address_space *space, const struct cpu_sample *sample,
		 GPtrArray *frames)
{
	struct walk walk;
	enum step step = STEP_TAKEN;
	bool is_return_address = false, is_generated = false;

	walk.sample = sample;
	walk.live_addr = walk.live_size = 0;
	memcpy(walk.regs, sample->regs, sizeof(walk.regs));
	while (step == STEP_TAKEN && frames->len < MAX_FRAMES) {
		struct place *place =
			places_find(places, space, walk.regs[regs_columns.pc], is_return_address);
		const struct frame_rule *rule = places_rule(place);

		/* A runtime's own stubs are in its file, and are made like the code that it
		 * generates. */
		is_generated = place->is_generated || (is_generated && is_blank(rule));
		rule = is_generated && !place->is_generated ? &bare_frames_chain : rule;
		g_ptr_array_add(frames, place);
		/* Generated code may have put anything in the frame pointer. */
		if (is_generated &&
		    walk.regs[rule->cfa_register] - walk.regs[regs_columns.sp] > LARGEST_FRAME)
			return false;
		step = step_out(&walk, rule, is_return_address);
		is_return_address = !rule->is_signal_return;
	}
	return step == STEP_OUTERMOST;
}
