/* One thread's ring, from ctrace's side. The target can write anything into any of it. */
#pragma once

#include <stdbool.h>

#include "disasm/shared.h"

struct ring {
	struct ring_header *header;
	const struct ring_slot *slots;
	uint64_t addr; /* of the header, in the target */
	uint64_t size; /* of the slots; a power of two */
	uint32_t table_size; /* of the buckets and counts; 0 or a power of two */
	uint32_t longest_copy; /* 0 if it has no room for recipes */
	uint64_t tail;
	struct record highs; /* of the records at the tail */
	uint64_t key; /* these two are for the directory */
	int own_tid;
	bool counts_calls;
	bool is_taken;
	bool is_populated;
};

/* A copy of some of the target's memory, which is good until the ring is released. */
struct ring_bytes {
	uint64_t addr;
	const uint8_t *bytes;
	size_t size;
};

void ring_reset(struct ring *ring);
/* Has the thread stop at the end of the system call that it is in. It must be stopped. */
void ring_stop_at_result(struct ring *ring, uint64_t sp);
/* The thread must be stopped outside the recorder. */
void ring_clear_counts(struct ring *ring);
/* The counts that are in use, in the order in which they were made. */
const volatile struct count *ring_counts(const struct ring *ring, uint32_t *used);
/* Bytes waiting. If the head makes no sense, what it covered is skipped and `is_corrupt` set. */
uint64_t ring_backlog(struct ring *ring, bool *is_corrupt);
void ring_skip(struct ring *ring, uint64_t end);
/* Moves the tail past a RECORD_BYTES, and what follows it before `end`. */
struct ring_bytes ring_take_bytes(struct ring *ring, uint64_t end);
/* Hands what has been read back to the thread, and wakes it if it waits. */
void ring_release(struct ring *ring);
bool ring_has_stop_request(const struct ring *ring);
void ring_clear_stop_request(struct ring *ring);

static inline bool ring_has_records(const struct ring *ring)
{
	return __atomic_load_n(&ring->header->head, __ATOMIC_ACQUIRE) != ring->tail;
}

static inline bool ring_has_news(const struct ring *ring)
{
	const volatile struct ring_header *header = ring->header;

	return header->head != ring->tail || header->waiting || header->stop_request ||
	       header->seen_key;
}

static inline const volatile struct ring_slot *ring_tail_slot(const struct ring *ring)
{
	return &ring->slots[(ring->tail & (ring->size - 1)) / SLOT_SIZE];
}

/* How many slots lie in a row from the tail, up to `end`. */
static inline uint64_t ring_count_in_row(const struct ring *ring, uint64_t end)
{
	uint64_t room = ring->size - (ring->tail & (ring->size - 1));

	return (end - ring->tail < room ? end - ring->tail : room) / SLOT_SIZE;
}

/* Moves the tail on to a record, and reads that. False if there is none before `end`. */
static inline bool ring_peek(struct ring *ring, uint64_t end, struct record *record)
{
	for (; ring->tail != end; ring->tail += SLOT_SIZE) {
		*record = slot_record(ring_tail_slot(ring), &ring->highs);
		if (record->site != RECORD_HIGHS)
			return true;
		ring->highs = slot_highs(ring_tail_slot(ring));
	}
	return false;
}
