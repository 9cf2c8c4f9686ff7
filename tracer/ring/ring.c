#include "tracer/ring/ring.h"

#include <glib.h>
#include <linux/futex.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tracer/catalog/recipes.h"

enum {
	BUCKET_SHARE = 8,
	MOST_BUCKET_BYTES = 1 << 16, /* a probe's hash has no more bits */
};

static uint32_t bucket_bytes(const struct ring *ring)
{
	return MIN(ring->table_size / BUCKET_SHARE, MOST_BUCKET_BYTES);
}

void ring_clear_counts(struct ring *ring)
{
	struct ring_header *header = ring->header;

	/* Clearing a fresh table would only make its pages resident. */
	if (header->counts_used > RING_BUCKETS + bucket_bytes(ring))
		memset((char *)header + RING_CACHE, 0,
		       RING_BUCKETS - RING_CACHE + bucket_bytes(ring));
	header->bucket_mask = bucket_bytes(ring) - sizeof(uint32_t);
	header->counts_used = RING_BUCKETS + bucket_bytes(ring);
	header->counts_end = RING_BUCKETS + ring->table_size;
}

const volatile struct count *ring_counts(const struct ring *ring, uint32_t *used)
{
	uint32_t first = RING_BUCKETS + bucket_bytes(ring);
	uint32_t end = __atomic_load_n(&ring->header->counts_used, __ATOMIC_ACQUIRE);

	*used = (CLAMP(end, first, RING_BUCKETS + ring->table_size) - first) / COUNT_SIZE;
	return (const struct count *)((const char *)ring->header + first);
}

void ring_reset(struct ring *ring)
{
	ring->tail = 0;
	ring->highs = (struct record){ 0 };
	*ring->header = (struct ring_header){
		.mask = ring->size - 1,
		.data = ring->addr + ((const char *)ring->slots - (const char *)ring->header),
		.self = ring->addr,
		.gate = GATE_STUCK,
		.longest_copy = ring->longest_copy,
		.copies = { ring->addr + RING_WORDS },
		.counts_calls = ring->counts_calls,
		.counts_used = ring->header->counts_used,
		.limit = ring->size - SLOT_SPARE_BYTES,
	};
	if (ring->table_size)
		ring_clear_counts(ring);
}

void ring_stop_at_result(struct ring *ring, uint64_t sp)
{
	if (!ring->longest_copy)
		return;
	uint32_t top = (ring->header->deferred_top + DEFERRED_SIZE) &
		       (RING_DEFERRED_BYTES - DEFERRED_SIZE);

	ring->header->deferred_top = top;
	*(struct deferred *)((char *)ring->header + RING_DEFERRED + top) =
		(struct deferred){ sp + RECIPE_RESULT_LEVEL, RECIPE_STOP, 0 };
}

uint64_t ring_backlog(struct ring *ring, bool *is_corrupt)
{
	uint64_t head = __atomic_load_n(&ring->header->head, __ATOMIC_ACQUIRE);

	if (head - ring->tail <= ring->size && head % SLOT_SIZE == 0)
		return head - ring->tail;
	*is_corrupt |= head - ring->tail >= SLOT_SIZE;
	ring->tail = head - head % SLOT_SIZE;
	ring->header->high_sp = UINT32_MAX;
	return 0;
}

void ring_skip(struct ring *ring, uint64_t end)
{
	for (struct record record; ring_peek(ring, end, &record);) {
		if (record.site == RECORD_BYTES)
			ring_take_bytes(ring, end);
		else
			ring->tail += SLOT_SIZE;
	}
}

struct ring_bytes ring_take_bytes(struct ring *ring, uint64_t end)
{
	const volatile struct ring_slot *slot = ring_tail_slot(ring);
	uint32_t size = slot->value;

	size = MIN(MIN(size, ring->longest_copy), end - ring->tail - SLOT_SIZE);
	ring->tail += (size + 2 * SLOT_SIZE - 1) & -SLOT_SIZE;
	return (struct ring_bytes){ (uint64_t)slot->sp << 32 | slot->ticks,
				    (const void *)(slot + 1), size };
}

void ring_release(struct ring *ring)
{
	struct ring_header *header = ring->header;
	uint64_t limit = ring->tail + ring->size - SLOT_SPARE_BYTES;

	if (header->limit != limit)
		__atomic_store_n(&header->limit, limit, __ATOMIC_RELEASE);
	if (!__atomic_load_n(&header->waiting, __ATOMIC_RELAXED) || ring_has_stop_request(ring))
		return;
	__atomic_store_n(&header->waiting, 0, __ATOMIC_SEQ_CST);
	syscall(SYS_futex, &header->waiting, FUTEX_WAKE, 1, NULL, NULL, 0);
}

bool ring_has_stop_request(const struct ring *ring)
{
	return __atomic_load_n(&ring->header->stop_request, __ATOMIC_RELAXED);
}

void ring_clear_stop_request(struct ring *ring)
{
	ring->header->stop_request = 0;
	ring->header->waiting = 0;
}
