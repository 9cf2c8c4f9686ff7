/* Made-up programs, paired the slow way and by bursts. A view must print the same for both. */
#include "tracer/trace/pair/burst.h"

#include "tests/unit/suites.h"
#include "tests/unit/tracer/view/rig.h"

enum {
	FUNCTIONS = 4,
	RUNTIME = FUNCTIONS - 1,
	SLOTS = 4000,
	PROBE_NS = 3,
	FRAME = 64,
	LONGEST_BURST = 300,
	SEEDS = 20,
};

static const struct function functions[FUNCTIONS] = {
	{ .name = "a", .module = "app", .index = 0 },
	{ .name = "b", .module = "app", .index = 1 },
	{ .name = "c", .module = "app", .index = 2 },
	{ .name = "d", .module = "libc", .index = RUNTIME },
};

static void add_slot(GArray *slots, GRand *random, uint32_t site, uint32_t sp, uint32_t caller)
{
	uint32_t ticks =
		slots->len ? g_array_index(slots, struct ring_slot, slots->len - 1).ticks : 0;
	struct ring_slot slot = { ticks + g_rand_int_range(random, 1, 50), (int32_t)site, sp,
				  caller };

	g_array_append_val(slots, slot);
}

/* A return address is its function's number and one. Some chains are deeper than a burst's frames.
 */
static void add_call(GArray *slots, GRand *random, uint32_t sp, uint32_t caller, int least_depth)
{
	uint32_t callee = g_rand_int_range(random, 0, FUNCTIONS);

	add_slot(slots, random, callee << SITE_KIND_BITS | SITE_ENTRY, sp, caller + 1);
	if (least_depth)
		add_call(slots, random, sp - FRAME, callee, least_depth - 1);
	while (slots->len < SLOTS && g_rand_double(random) < 0.45)
		add_call(slots, random, sp - FRAME, callee, 0);
	while (g_rand_double(random) < 0.2) {
		callee = g_rand_int_range(random, 0, FUNCTIONS);
		add_slot(slots, random, callee << SITE_KIND_BITS | SITE_ENTRY, sp, caller + 1);
	}
	add_slot(slots, random, callee << SITE_KIND_BITS | SITE_RETURN, sp, caller + 1);
}

static void pair_slowly(struct pairing *pairing, const volatile struct ring_slot *slot)
{
	uint32_t number = site_number_of(slot->site);
	struct event event = { &functions[number], slot->ticks, slot->sp, .value = slot->value };

	pairing->now_ns = slot->ticks;
	pairing->task->overhead_ns += PROBE_NS;
	if (site_kind_of(slot->site) == SITE_RETURN)
		pairing_return(pairing, &event);
	else
		pairing_enter(pairing, &event,
			      number != RUNTIME		   ? ENTRY_SELECTED
			      : slot->value == RUNTIME + 1 ? ENTRY_RUNTIME_FROM_RUNTIME
							   : ENTRY_RUNTIME_FROM_PROGRAM,
			      NULL);
}

/* Returns how many slots the bursts took. */
static size_t pair_in_bursts(struct pairing *pairing, const GArray *slots, bool is_plain)
{
	const struct ring_slot *end = &g_array_index(slots, struct ring_slot, slots->len);
	struct burst_routine routines[FUNCTIONS];
	struct burst burst = { .at = (const struct ring_slot *)slots->data,
			       .pairing = pairing,
			       .calls = pairing->calls,
			       .routines = routines,
			       .routine_count = FUNCTIONS,
			       .probe_ns = PROBE_NS,
			       .now_ticks = UINT32_MAX,
			       .now_ns = UINT32_MAX,
			       .rate = UINT64_C(1) << BURST_RATE_BITS };
	size_t left = slots->len;

	for (uint32_t i = 0; i < FUNCTIONS; i++) {
		routines[i] =
			(struct burst_routine){ &functions[i], i,
						i == RUNTIME ? BURST_RUNTIME : BURST_SELECTED };
		burst_learn(&burst, i + 1, i == RUNTIME ? BURST_IN_RUNTIME : BURST_IN_PROGRAM);
	}
	while (burst.at != end) {
		burst.end = burst.at + MIN(end - burst.at, LONGEST_BURST);
		if (is_plain || !burst_is_all_shown(&burst))
			burst_pair_plainly(&burst);
		else
			pairing->calls->sink->burst(pairing->calls->sink, &burst);
		if (burst.at != burst.end) {
			pair_slowly(pairing, burst.at++);
			left--;
		}
	}
	return left;
}

static void ignore_warning(const char *sentence G_GNUC_UNUSED)
{
}

enum way {
	SLOWLY,
	PLAIN_BURSTS,
	OWN_BURSTS
};

static char *print(const GArray *slots, const struct view *view, uint32_t max_depth, enum way way)
{
	struct suspended *suspended = suspended_new();
	struct pairing pairing;
	struct rig rig;

	rig_start(&rig, view->new, (struct view_options){ .warn = ignore_warning });
	struct calls calls = { .sink = rig.sink, .max_depth = max_depth };

	pairing_init(&pairing, &calls, rig.task, suspended);
	for (guint i = 0; way == SLOWLY && i < slots->len; i++)
		pair_slowly(&pairing, &g_array_index(slots, struct ring_slot, i));
	if (way != SLOWLY)
		ck_assert_uint_gt(pair_in_bursts(&pairing, slots, way == PLAIN_BURSTS),
				  slots->len / 10);
	ck_assert_uint_eq(pairing.stack->len, 0);
	pairing_end(&pairing, pairing.now_ns, HOW_EXIT, true);
	stack_fill_stats(&calls, &rig.stats);
	suspended_free(suspended);
	return rig_finish(&rig);
}

TEST_LOOP(bursts_give_what_the_slow_way_does, SEEDS)
{
	static const char *const names[] = { "summary", "folded", "paths", NULL };
	g_autoptr(GArray) slots = g_array_new(false, false, sizeof(struct ring_slot));
	g_autoptr(GRand) random = g_rand_new_with_seed(_i);
	uint32_t max_depth = _i % 4 ? UINT32_MAX : 3;

	add_call(slots, random, SLOTS * FRAME, 0, 2 * BURST_DEPTH);
	while (slots->len < SLOTS)
		add_call(slots, random, SLOTS * FRAME, 0, 2);
	for (const struct view *view = view_table; view->name; view++) {
		if (!g_strv_contains(names, view->name))
			continue;
		g_autofree char *slow = print(slots, view, max_depth, SLOWLY);
		g_autofree char *plain = print(slots, view, max_depth, PLAIN_BURSTS);
		g_autofree char *own = print(slots, view, max_depth, OWN_BURSTS);

		ck_assert(g_str_equal(plain, slow));
		ck_assert(g_str_equal(own, slow));
	}
}
