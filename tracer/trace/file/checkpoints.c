#include "tracer/trace/file/checkpoints.h"

enum {
	LEAST_STRETCH = 64 << 10,
	STRETCH_TO_CHECKPOINT = 256, /* in size, at least */
};

static void clear_stack(void *stack)
{
	g_free(((struct written_stack *)stack)->calls);
}

void checkpoints_init(struct checkpoints *checkpoints, uint64_t offset)
{
	*checkpoints = (struct checkpoints){ g_ptr_array_new(),
					     g_array_new(false, true, sizeof(struct written_stack)),
					     g_array_new(false, false, sizeof(struct stretch)),
					     { offset, .first_ns = UINT64_MAX },
					     .due_size = LEAST_STRETCH };
	g_array_set_clear_func(checkpoints->stacks, clear_stack);
}

void checkpoints_clear(struct checkpoints *checkpoints)
{
	g_ptr_array_unref(checkpoints->threads);
	g_array_unref(checkpoints->stacks);
	g_array_unref(checkpoints->stretches);
}

static void append(GByteArray *bytes, const uint64_t *numbers, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		uint8_t room[NUMBERS_LONGEST];
		struct span span = { room, room };

		put(&span, numbers[i]);
		g_byte_array_append(bytes, room, span.end - room);
	}
}

#define APPEND(bytes, ...) \
	append(bytes, (uint64_t[]){ __VA_ARGS__ }, \
	       sizeof((uint64_t[]){ __VA_ARGS__ }) / sizeof(uint64_t))

GByteArray *checkpoints_take(struct checkpoints *checkpoints, uint64_t offset,
			     uint64_t overhead_step, const struct heap_event *heap)
{
	GByteArray *bytes = g_byte_array_new();

	APPEND(bytes, overhead_step, heap->addr, heap->ts_ns, checkpoints->threads->len,
	       checkpoints->stacks->len);
	for (guint i = 0; i < checkpoints->threads->len; i++) {
		const struct written_thread *thread =
			checkpoints->threads->pdata[i] ?: &(struct written_thread){ 0 };
		size_t size = thread->fact ? g_variant_get_size(thread->fact) : 0;

		APPEND(bytes, i, thread->ts_ns, thread->overhead_ns, thread->waited.blocked_ns,
		       thread->waited.runnable_ns, size);
		if (size)
			g_byte_array_append(bytes, g_variant_get_data(thread->fact), size);
	}
	for (guint i = 0; i < checkpoints->stacks->len; i++) {
		const struct written_stack *stack = checkpoints_stack(checkpoints, i);

		APPEND(bytes, i, stack->thread, stack->goroutine.slot, stack->goroutine.id,
		       stack->goroutine.parent, stack->len);
		for (const struct written_call *at = stack->calls; at < stack->calls + stack->len;
		     at++)
			APPEND(bytes, at->function,
			       at->start_ns - (at > stack->calls ? at[-1].start_ns : 0));
	}
	checkpoints->due_size = MAX(LEAST_STRETCH, (uint64_t)bytes->len * STRETCH_TO_CHECKPOINT);
	/* The stretch then goes on, since a reader would refuse so large a chunk. */
	if (bytes->len > CHUNKS_MAX_SIZE / 2) {
		g_byte_array_unref(bytes);
		return NULL;
	}
	g_array_append_val(checkpoints->stretches, checkpoints->stretch);
	checkpoints->stretch = (struct stretch){ offset, .first_ns = UINT64_MAX };
	return bytes;
}

GByteArray *checkpoints_index(struct checkpoints *checkpoints)
{
	GByteArray *bytes = g_byte_array_new();

	g_array_append_val(checkpoints->stretches, checkpoints->stretch);
	APPEND(bytes, checkpoints->start_ns, checkpoints->epoch_ns);
	for (guint i = 0; i < checkpoints->stretches->len; i++) {
		const struct stretch *stretch =
			&g_array_index(checkpoints->stretches, struct stretch, i);

		APPEND(bytes, stretch->offset, stretch->first_ns, stretch->last_ns, stretch->size);
	}
	return bytes;
}
