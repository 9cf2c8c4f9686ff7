/* Runs random functions in this process, as they are and then patched, with the real recorder. */
#include <asm/prctl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "disasm/shared.h"
#include "disasm/stub/recorder.h"
#include "tests/unit/disasm/x86_64/generator.h"
#include "tests/unit/suites.h"
#include "tracer/ring/ring.h"

enum {
	SEEDS = 1500,
	INPUTS = 16,
	LOOP_TURNS = 6,
	MAX_SLOTS = 1 << 15,
	HANG_S = 20,
	/* Offsets in the mapping, around the sample's own. */
	DRIVER = 0x10,
	RECORDER = 0x100,
	STUB_ROOM = 0x2000,
	MAPPING_SIZE = SAMPLE_STUB + GENERATED_FUNCTIONS * STUB_ROOM,
};

/* Gives the flags a value, calls the first function, and folds flags and registers into %rax. */
static const char driver[] = "31c0 4839f7 e8 e60f0000 9c 4159 4181e1c5080000 4c01c8"
			     "486bc01f 4801c8 486bc01f 4801d0 486bc01f 4801f0 486bc01f 4801f8 c3";

struct outcome {
	uint64_t result;
	uint8_t variables[GENERATED_VARIABLES_END];
	uint64_t calls; /* a hash of the entries and returns */
};

/* A signal handler needs it, so it is static. */
static struct {
	struct ring_header ring;
	uint32_t seed;
	uint8_t *base;
	struct plan *plans[GENERATED_FUNCTIONS];
	struct control control;
	struct ring_slot slots[MAX_SLOTS];
	unsigned springboards, branches_in_place, redirects, traps;
} machine;

static uint64_t stub_of(uint32_t function)
{
	return (uintptr_t)machine.base + SAMPLE_STUB + function * STUB_ROOM;
}

/* Does the tracer's part for a breakpoint. */
static void on_signal(int number, G_GNUC_UNUSED siginfo_t *info, void *context)
{
	greg_t *pc = &((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];
	uint64_t vaddr = *pc - (uintptr_t)machine.base;

	for (int i = 0; number == SIGTRAP && i < GENERATED_FUNCTIONS && machine.plans[i]; i++) {
		const struct moved *moved = plan_find_moved(machine.plans[i], vaddr - 1);

		if (moved && moved->is_trap) {
			*pc = stub_of(i) + moved->probes_at;
			return;
		}
	}
	ck_abort_msg("seed %u: signal %d at %#lx", machine.seed, number, vaddr);
}

static void machine_start(void)
{
	static const int signals[] = { SIGTRAP, SIGSEGV, SIGILL, SIGBUS, SIGALRM };
	struct sigaction action = { .sa_sigaction = on_signal, .sa_flags = SA_SIGINFO };
	g_autoptr(GByteArray) bytes = sample_bytes(driver);
	uint64_t control = (uintptr_t)&machine.control;

	machine.base = mmap(NULL, MAPPING_SIZE, PROT_READ | PROT_WRITE | PROT_EXEC,
			    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	ck_assert_ptr_ne(machine.base, MAP_FAILED);
	memcpy(machine.base + DRIVER, bytes->data, bytes->len);
	memcpy(machine.base + RECORDER, recorder_code, recorder_layout.size);
	memcpy(machine.base + RECORDER, &control, sizeof(control));
	machine.control = (struct control){ .mode = MODE_RING, .clock = CLOCK_BY_COUNTER };
	machine.ring = (struct ring_header){ .mask = sizeof(machine.slots) - 1,
					     .data = (uintptr_t)machine.slots,
					     .limit = UINT64_MAX };
	ck_assert_int_eq(syscall(SYS_arch_prctl, ARCH_SET_GS, &machine.ring), 0);
	for (size_t i = 0; i < G_N_ELEMENTS(signals); i++)
		sigaction(signals[i], &action, NULL);
}

static void load(const struct sample_code *sample)
{
	uint64_t *words = (uint64_t *)(machine.base + SAMPLE_DATA);

	memcpy(machine.base + SAMPLE_TEXT, sample->text->data, sample->text->len);
	memcpy(words, sample->data->data, sample->data->len);
	for (int i = GENERATED_POINTERS / 8; i < GENERATED_DATA_SIZE / 8; i++)
		words[i] += words[i] ? (uintptr_t)machine.base : 0;
}

static void count_probes(const struct plan *plan)
{
	for (guint i = 0; i < plan->moved_count; i++) {
		const struct moved *moved = &plan->moved[i];

		machine.springboards += moved->springboard != 0;
		machine.branches_in_place += moved->in_place;
		machine.redirects += moved->redirect != NO_REDIRECT;
		machine.traps += moved->is_trap;
	}
}

static void patch(const struct sample_code *sample, enum probe_mode probe_mode)
{
	g_autoptr(GArray) patches = g_array_new(false, false, sizeof(struct patch));

	load(sample);
	for (uint32_t i = 0; i < GENERATED_FUNCTIONS; i++) {
		struct plan_request request = { .function = i,
						.number = i,
						.coverage = COVER_CALLS,
						.probe_mode = probe_mode };
		struct plan *plan = planner_plan(sample->survey, sample->inspector, &request);
		struct placement placement = { .bias = (uintptr_t)machine.base,
					       .stub = stub_of(i),
					       .recorder = (uintptr_t)machine.base + RECORDER +
							   recorder_layout.entry };

		ck_assert_msg(!plan->refusal && plan->stub_size <= STUB_ROOM, "seed %u: refusal %d",
			      machine.seed, plan->refusal);
		ck_assert(stub_write(plan, &sample->code, &placement, (uint8_t *)placement.stub));
		stub_patches(plan, &sample->code, &placement, patches);
		if (probe_mode == PROBES_AUTO)
			count_probes(plan);
		plan_free(machine.plans[i]);
		machine.plans[i] = plan;
	}
	for (guint i = 0; i < patches->len; i++) {
		const struct patch *one = &g_array_index(patches, struct patch, i);

		memcpy(machine.base + one->vaddr, one->bytes, one->len);
	}
}

/* 0 unless they nest. A second entry at one stack pointer must be a tail call, not a loop. */
static uint64_t hash_calls(void)
{
	struct ring ring = { .slots = machine.slots, .size = sizeof(machine.slots) };
	struct record open[GENERATED_FUNCTIONS + 1], record;
	uint64_t hash = 0;
	int depth = 0;

	if (machine.ring.head > ring.size)
		return 0;
	for (; ring_peek(&ring, machine.ring.head, &record); ring.tail += SLOT_SIZE) {
		const struct record *top = depth ? &open[depth] : NULL;
		enum site_kind kind = site_kind_of(record.site);
		bool is_level = top && top->sp == record.sp && top->value == record.value;

		if (kind == SITE_RETURN && is_level && record.site == top->site + SITE_RETURN)
			depth--;
		else if (kind == SITE_ENTRY && (!top || record.site > top->site))
			open[depth += !is_level] = record;
		else if (kind == SITE_ENTRY || kind == SITE_RETURN)
			return 0;
		hash = hash * 1000003 + record.site + record.value;
	}
	return depth ? 0 : hash;
}

static void run(struct outcome outcomes[INPUTS])
{
	uint64_t (*call)(uint64_t, uint64_t, uint64_t, uint64_t, uint64_t) =
		(void *)(machine.base + DRIVER);
	static const uint64_t edges[] = {
		0, 1, 2, 3, INT64_MAX, INT64_MIN, UINT32_MAX, UINT64_MAX
	};

	for (uint64_t i = 0; i < INPUTS; i++) {
		uint64_t noise = (i + machine.seed) * UINT64_C(0x9e3779b97f4a7c15);

		memset(machine.base + SAMPLE_DATA, (int)i * 9, GENERATED_VARIABLES_END);
		machine.ring.head = machine.ring.high_sp = 0;
		outcomes[i].result = call(i < G_N_ELEMENTS(edges) ? edges[i] : noise >> 3,
					  edges[noise >> 61], noise, i % 3, LOOP_TURNS);
		memcpy(outcomes[i].variables, machine.base + SAMPLE_DATA, GENERATED_VARIABLES_END);
		outcomes[i].calls = hash_calls();
	}
}

static void compare(const struct outcome *plain, const struct outcome *trapped,
		    const struct outcome *jumped)
{
	for (int i = 0; i < INPUTS; i++) {
		size_t computed = offsetof(struct outcome, calls);

		if (memcmp(&plain[i], &trapped[i], computed) != 0 ||
		    memcmp(&plain[i], &jumped[i], computed) != 0)
			ck_abort_msg("seed %u, input %d: the results differ", machine.seed, i);
		if (!trapped[i].calls || trapped[i].calls != jumped[i].calls)
			ck_abort_msg("seed %u, input %d: the records are wrong", machine.seed, i);
	}
}

TEST(patched_code_computes_the_same_and_records_every_call)
{
	struct outcome plain[INPUTS], trapped[INPUTS], jumped[INPUTS];

	machine_start();
	for (machine.seed = 0; machine.seed < SEEDS; machine.seed++) {
		g_autoptr(GRand) random = g_rand_new_with_seed(machine.seed);
		g_autoptr(sample_t) sample = generator_sample(random);

		alarm(HANG_S);
		load(sample);
		run(plain);
		patch(sample, PROBES_TRAP);
		run(trapped);
		patch(sample, PROBES_AUTO);
		run(jumped);
		compare(plain, trapped, jumped);
	}
	alarm(0);
	/* The generator must go on reaching every kind of patch. */
	ck_assert_uint_gt(machine.springboards, SEEDS / 20);
	ck_assert_uint_gt(machine.branches_in_place, SEEDS / 20);
	ck_assert_uint_gt(machine.redirects, SEEDS / 20);
	ck_assert_uint_gt(machine.traps, SEEDS / 20);
}
