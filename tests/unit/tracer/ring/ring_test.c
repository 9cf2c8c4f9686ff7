#include "tracer/ring/ring.h"

#include <glib.h>

#include "tests/unit/suites.h"

enum {
	SLOTS = 4,
	SIZE = SLOTS * SLOT_SIZE,
	TAIL = 10 * SIZE,
};

static const struct {
	uint64_t head;
	uint64_t backlog;
	uint64_t tail;
	bool is_corrupt;
} heads[] = {
	{ TAIL, 0, TAIL, false },
	{ TAIL + SIZE, SIZE, TAIL, false },
	{ TAIL + SIZE + SLOT_SIZE, 0, TAIL + SIZE + SLOT_SIZE, true },
	{ TAIL - SLOT_SIZE, 0, TAIL - SLOT_SIZE, true },
	{ TAIL + SLOT_SIZE + 1, 0, TAIL + SLOT_SIZE, true },
	{ UINT64_MAX, 0, -(uint64_t)SLOT_SIZE, true },
};

TEST_LOOP(corrupt_head_is_skipped_and_reported_once, G_N_ELEMENTS(heads))
{
	struct ring_header header = { .head = heads[_i].head };
	struct ring ring = { .header = &header, .size = SIZE, .tail = TAIL };
	bool is_corrupt = false, is_corrupt_again = false;

	ck_assert_uint_eq(ring_backlog(&ring, &is_corrupt), heads[_i].backlog);
	ck_assert_uint_eq(ring.tail, heads[_i].tail);
	ck_assert(is_corrupt == heads[_i].is_corrupt);
	ck_assert_uint_eq(ring_backlog(&ring, &is_corrupt_again), heads[_i].backlog);
	ck_assert(!is_corrupt_again);
}

TEST(reading_wraps_by_our_size_and_not_the_headers_mask)
{
	const struct ring_slot slots[SLOTS] = {
		{ .site = 0 }, { .site = 1 }, { .site = 2 }, { .site = 3 }
	};
	struct ring_header header = { .mask = UINT64_MAX };
	struct ring ring = {
		.header = &header, .slots = slots, .size = SIZE, .tail = TAIL - SLOT_SIZE
	};

	struct record record;

	ck_assert_uint_eq(ring_count_in_row(&ring, TAIL + SLOT_SIZE), 1);
	ck_assert(ring_peek(&ring, TAIL + SLOT_SIZE, &record));
	ck_assert_uint_eq(record.site, 3);
	ring.tail += SLOT_SIZE;
	ck_assert(ring_peek(&ring, TAIL + SLOT_SIZE, &record));
	ck_assert_uint_eq(record.site, 0);
}

TEST(high_halves_outlast_skipped_records_and_a_stall_has_its_own)
{
	const struct ring_slot slots[SLOTS] = { { 1, RECORD_HIGHS, 2, 3 },
						{ 4, 0, 5, 6 },
						{ 7, RECORD_STALL, 8, 0 },
						{ 9, 1, 10, 11 } };
	struct ring ring = { .slots = slots, .size = SIZE };
	struct record record;

	ring_skip(&ring, 2 * SLOT_SIZE);
	ck_assert(ring_peek(&ring, SIZE, &record));
	ck_assert_uint_eq(record.ticks, 0x800000007);
	ring.tail += SLOT_SIZE;
	ck_assert(ring_peek(&ring, SIZE, &record));
	ck_assert_uint_eq(record.ticks, 0x100000009);
	ck_assert_uint_eq(record.sp, 0x20000000a);
	ck_assert_uint_eq(record.value, 0x30000000b);
}

TEST(release_makes_room_but_leaves_a_stop_request_waiting)
{
	struct ring_header header = { .waiting = 1, .stop_request = 1 };
	struct ring ring = { .header = &header, .size = SIZE, .tail = TAIL };

	ring_release(&ring);
	ck_assert_uint_eq(header.limit, TAIL + SIZE - SLOT_SPARE_BYTES);
	ck_assert_uint_eq(header.waiting, 1);
	header.stop_request = 0;
	ring_release(&ring);
	ck_assert_uint_eq(header.waiting, 0);
}
