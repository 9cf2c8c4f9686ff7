/* What the writer must remember, so that a reader can start in the middle of a file. */
#pragma once

#include "tracer/trace/file/numbers.h"
#include "tracer/trace/file/replay_options.h"

struct written_thread {
	uint32_t number;
	uint64_t ts_ns;
	uint64_t overhead_ns;
	struct waits waited;
	GVariant *fact;
	char name[sizeof(((struct task *)NULL)->name)];
};

struct written_call {
	uint64_t start_ns;
	uint32_t function;
};

struct written_stack {
	struct written_call *calls;
	uint32_t len;
	uint32_t capacity;
	uint32_t thread; /* the last that ran on it */
	struct goroutine goroutine;
};

struct checkpoints {
	GPtrArray *threads; /* by number; NULL where one has ended */
	GArray *stacks; /* struct written_stack, likewise */
	GArray *stretches; /* those that have ended */
	struct stretch stretch;
	uint64_t due_size;
	uint64_t start_ns;
	uint64_t epoch_ns;
};

void checkpoints_init(struct checkpoints *checkpoints, uint64_t offset);
void checkpoints_clear(struct checkpoints *checkpoints);
/* Starts a stretch at `offset`, and returns its checkpoint, or NULL. `heap` is the latest event. */
GByteArray *checkpoints_take(struct checkpoints *checkpoints, uint64_t offset,
			     uint64_t overhead_step, const struct heap_event *heap);
GByteArray *checkpoints_index(struct checkpoints *checkpoints);

static inline bool checkpoints_are_due(const struct checkpoints *checkpoints)
{
	return checkpoints->stretch.size >= checkpoints->due_size;
}

static inline void checkpoints_note_time(struct checkpoints *checkpoints, uint64_t ts_ns)
{
	checkpoints->start_ns = checkpoints->start_ns ?: ts_ns;
	checkpoints->stretch.first_ns = MIN(checkpoints->stretch.first_ns, ts_ns);
	checkpoints->stretch.last_ns = MAX(checkpoints->stretch.last_ns, ts_ns);
}

static inline struct written_stack *checkpoints_stack(struct checkpoints *checkpoints,
						      uint32_t number)
{
	return &g_array_index(checkpoints->stacks, struct written_stack, number);
}

static inline void checkpoints_push(struct written_stack *stack, uint32_t function,
				    uint64_t start_ns)
{
	if (G_UNLIKELY(stack->len == stack->capacity))
		stack->calls = g_renew(struct written_call, stack->calls,
				       stack->capacity = 2 * stack->len + 4);
	stack->calls[stack->len++] = (struct written_call){ start_ns, function };
}
