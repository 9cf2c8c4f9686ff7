/* One thread's ring, from ctrace's side. The target can write anything into any of it. */
#pragma once

#include <stdbool.h>

#include "disasm/shared.h"

struct ring {
	struct ring_header *header;
	const struct record *records;
	uint64_t addr; /* of the header, in the target */
	uint64_t size; /* of the records; a power of two */
	uint64_t tail;
	bool is_taken;
};

#define RING_HEADER_SIZE 4096

void ring_reset(struct ring *ring);
/* Bytes waiting. If the head makes no sense, what it covered is skipped and `is_corrupt` set. */
uint64_t ring_backlog(struct ring *ring, bool *is_corrupt);
/* Hands what has been read back to the thread, and wakes it if it waits. */
void ring_release(struct ring *ring);
bool ring_has_summons(const struct ring *ring);
void ring_clear_summons(struct ring *ring);

static inline struct record ring_next(struct ring *ring)
{
	const volatile struct record *record =
		&ring->records[(ring->tail & (ring->size - 1)) / RECORD_SIZE];

	ring->tail += RECORD_SIZE;
	return (struct record){ record->ticks, record->site, record->sp, record->value };
}
