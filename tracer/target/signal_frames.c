#include "tracer/target/signal_frames.h"

#include "tracer/target/proc/maps.h"
#include "tracer/target/proc/memory.h"

enum {
	FRAME_REACH = 640, /* past its registers, and short of its end */
	MAX_STACKS = 4,
	FRAME_OVERLAP = 4096,
	MOST_SEARCHED = 1 << 30,
};

GBytes *signal_frames_copy_stack(int memory, const GArray *maps, uint64_t sp)
{
	const struct mapping *mapping = maps_find(maps, sp);
	uint64_t start = sp & -sizeof(uint64_t);
	size_t size = mapping ? MIN(mapping->end - start, SIGNAL_FRAMES_REACH) : 0;
	uint8_t *bytes = g_malloc(size);

	return g_bytes_new_take(bytes, memory_read(memory, start, bytes, size) ? size : 0);
}

bool signal_frames_are_in(GBytes *stack)
{
	struct signal_frame frame = { 0 };

	return regs_next_signal_frame(g_bytes_get_data(stack, NULL), g_bytes_get_size(stack),
				      &frame);
}

/* Returns a stack pointer that a frame holds and that lies elsewhere, or 0. */
static uint64_t search(int memory, const GArray *maps, uint64_t sp, signal_frames_visitor *visit,
		       void *context)
{
	g_autoptr(GBytes) stack = signal_frames_copy_stack(memory, maps, sp);
	uint64_t start = sp & -sizeof(uint64_t), other_stack = 0;
	struct signal_frame frame = { 0 };
	gsize size;
	const uint8_t *bytes = g_bytes_get_data(stack, &size);

	while (regs_next_signal_frame(bytes, size, &frame)) {
		signal_frames_set_pc(memory, start, &frame, visit(context, frame.pc));
		if (!other_stack && frame.sp - start >= size)
			other_stack = frame.sp;
	}
	return other_stack;
}

void signal_frames_visit(int memory, const GArray *maps, uint64_t sp, signal_frames_visitor *visit,
			 void *context)
{
	for (int i = 0; i < MAX_STACKS && sp; i++)
		sp = search(memory, maps, sp, visit, context);
}

static bool may_be_stack(const struct mapping *mapping)
{
	return mapping->is_writable && !mapping->is_shared;
}

bool signal_frames_visit_all(int memory, const GArray *maps, signal_frames_visitor *visit,
			     void *context)
{
	const struct mapping *first = (const struct mapping *)maps->data, *end = first + maps->len;
	uint64_t size = 0;

	for (const struct mapping *at = first; at < end; at++)
		size += may_be_stack(at) ? at->end - at->start : 0;
	for (const struct mapping *at = first; at < end && size <= MOST_SEARCHED; at++)
		for (uint64_t addr = at->start; may_be_stack(at) && addr < at->end;
		     addr += SIGNAL_FRAMES_REACH - FRAME_OVERLAP)
			search(memory, maps, addr, visit, context);
	return size <= MOST_SEARCHED;
}

bool signal_frames_read(int memory, uint64_t sp, struct signal_frame *frame)
{
	uint8_t bytes[FRAME_REACH];

	*frame = (struct signal_frame){ 0 };
	return memory_read(memory, sp, bytes, sizeof(bytes)) &&
	       regs_next_signal_frame(bytes, sizeof(bytes), frame);
}

void signal_frames_set_pc(int memory, uint64_t sp, const struct signal_frame *frame, uint64_t pc)
{
	if (pc != frame->pc)
		memory_write(memory, sp + frame->pc_at, &pc, sizeof(pc));
}
