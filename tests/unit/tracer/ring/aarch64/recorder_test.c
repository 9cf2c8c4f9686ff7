/* The real recorder and directory, in this process. */
#include <glib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "disasm/stub/aarch64/sve.h"
#include "disasm/stub/recorder.h"
#include "tests/unit/suites.h"
#include "tracer/ring/directory.h"

#define ISB 0xd5033fdfU
#define READ_COUNTER 0xd53be040U /* mrs x0, cntvct_el0 */
#define READ_SVCR 0xd53b4240U /* mrs x0, svcr */
#define MOV_X0(value) (0xd2800000U | (value) << 5)
#define YIELD 0xd503203fU
#define MAKE_ROOM 0xf9002129U /* str x9, [x9, #RING_LIMIT] */

enum {
	SLOTS = 32,
	RIVALS = 3,
};

void calibrate_code_probed(uint64_t count, const void *recorder);

struct test_ring {
	struct ring_header header;
	struct ring_slot slots[SLOTS];
	struct ring ring;
};

struct machine {
	struct control control;
	struct directory *directory;
	uint32_t *page;
	uint32_t *code;
};

static void start(struct machine *machine, bool may_sleep)
{
	uint64_t control = (uintptr_t)&machine->control;

	machine->page = g_malloc0(DIRECTORY_SIZE);
	machine->directory = directory_new((char *)machine->page);
	machine->control = (struct control){ .mode = MODE_RING,
					     .may_sleep = may_sleep,
					     .owner = (uintptr_t)machine->page };
	machine->code = mmap(NULL, recorder_layout.size, PROT_READ | PROT_WRITE | PROT_EXEC,
			     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	ck_assert_ptr_ne(machine->code, MAP_FAILED);
	memcpy(machine->code, recorder_code, recorder_layout.size);
	memcpy(machine->code, &control, sizeof(control));
}

static void replace(struct machine *machine, uint32_t word, uint32_t replacement)
{
	for (size_t i = 0; i < recorder_layout.size / sizeof(word); i++)
		if (machine->code[i] == word)
			machine->code[i] = replacement;
}

static void add(struct machine *machine, struct test_ring *test, uint64_t key, int tid)
{
	test->ring = (struct ring){ .header = &test->header,
				    .addr = (uintptr_t)&test->header,
				    .size = sizeof(test->slots) };
	ring_reset(&test->ring);
	test->header.data = (uintptr_t)test->slots;
	/* No thread is stopped, so the key is taken from the ring. */
	test->header.seen_key = key;
	directory_add(machine->directory, &test->ring, tid);
}

/* Makes a call with two probes, and returns how many records the ring gained. */
static uint64_t call(const struct machine *machine, const struct test_ring *test)
{
	char *code = (char *)machine->code;
	uint64_t at = test->header.head / SLOT_SIZE, count = 0;

	__builtin___clear_cache(code, code + recorder_layout.size);
	calibrate_code_probed(1, code + recorder_layout.entry);
	for (; at < test->header.head / SLOT_SIZE; at++)
		count += test->slots[at % SLOTS].site != RECORD_HIGHS;
	return count;
}

static uint64_t own_key(void)
{
	return ~(uintptr_t)__builtin_thread_pointer();
}

static uint64_t next_collision(uint64_t key)
{
	uint64_t other = key + 1;

	while ((other * DIRECTORY_MULTIPLIER ^ key * DIRECTORY_MULTIPLIER) >>
	       (64 - DIRECTORY_KEY_BITS))
		other++;
	return other;
}

/* The recorder may not ask for the thread's id, so only the key can lead it to the ring. */
TEST(ring_is_found_as_colliding_threads_come_and_go)
{
	struct test_ring own, rivals[RIVALS];
	struct machine machine;
	uint64_t key = own_key();

	start(&machine, false);
	add(&machine, &own, key, 0);
	for (int i = 0; i < RIVALS; i++) {
		key = next_collision(key);
		add(&machine, &rivals[i], key, 0);
		ck_assert_uint_eq(call(&machine, &own), 2);
	}
	for (int i = 0; i < RIVALS; i++) {
		directory_remove(machine.directory, &rivals[i].ring);
		ck_assert_uint_eq(call(&machine, &own), 2);
	}
}

TEST(shared_key_leads_to_no_ring_until_one_holder_is_left)
{
	struct test_ring own, twin;
	struct machine machine;

	start(&machine, false);
	add(&machine, &own, own_key(), 0);
	add(&machine, &twin, own_key(), 0);
	ck_assert_uint_eq(call(&machine, &own), 0);
	ck_assert_uint_eq(directory_remove(machine.directory, &twin.ring), 2);
	ck_assert_uint_eq(call(&machine, &own), 2);
}

TEST(ring_is_found_by_its_stack_only_while_that_is_set)
{
	uint64_t sp = (uintptr_t)__builtin_frame_address(0), size = 1 << 16;
	struct test_ring own, twin;
	struct machine machine;

	start(&machine, false);
	add(&machine, &own, own_key(), 0);
	add(&machine, &twin, own_key(), 0);
	directory_set_stack(machine.directory, &own.ring, sp - size, size);
	directory_set_stack(machine.directory, &twin.ring, sp, size);
	ck_assert_uint_eq(call(&machine, &own), 2);
	directory_set_stack(machine.directory, &own.ring, 0, 0);
	ck_assert_uint_eq(call(&machine, &own), 0);
	ck_assert_uint_eq(twin.header.head, 0);
}

/* Streaming mode needs a kernel with SME, so the recorder is told of it by a constant. */
static void start_with_sme(struct machine *machine, bool is_streaming)
{
	start(machine, true);
	machine->page[DIRECTORY_FEATURES / sizeof(uint32_t)] = 1 << HAS_SME_BIT;
	replace(machine, READ_SVCR, MOV_X0(is_streaming));
}

TEST_LOOP(streaming_thread_does_not_ask_for_its_id, 2)
{
	struct machine machine;
	struct test_ring own;

	start_with_sme(&machine, _i);
	add(&machine, &own, 0, gettid());
	ck_assert_uint_eq(call(&machine, &own), _i ? 0 : 2);
}

TEST_LOOP(streaming_thread_does_not_sleep, 2)
{
	struct machine machine;
	struct test_ring own;

	start_with_sme(&machine, _i);
	replace(&machine, YIELD, MAKE_ROOM);
	add(&machine, &own, own_key(), 0);
	own.header.limit = 0;
	ck_assert_uint_eq(call(&machine, &own), 2);
	ck_assert_uint_eq(own.header.waiting, !_i);
}

TEST(counter_is_read_behind_a_barrier)
{
	const uint32_t *words = (const uint32_t *)recorder_code;
	unsigned reads = 0;

	for (size_t i = 1; i < recorder_layout.size / sizeof(*words); i++) {
		if ((words[i] & ~31U) != READ_COUNTER)
			continue;
		ck_assert_uint_eq(words[i - 1], ISB);
		reads++;
	}
	ck_assert_uint_gt(reads, 0);
}
