#include "tracer/live/clock.h"

#include <time.h>

#include "tracer/target/ticks.h"

enum {
	TRIES = 5,
	FIRST_BASELINE_NS = 300000,
};

/* Of several tries, the quickest is the one that was not preempted. */
static struct reading read_both(void)
{
	struct reading best = { 0 };
	uint64_t least = UINT64_MAX;
	struct timespec now;

	for (int i = 0; i < TRIES; i++) {
		uint64_t before = ticks_now();

		clock_gettime(CLOCK_MONOTONIC, &now);
		uint64_t spread = ticks_now() - before;

		if (spread < least) {
			least = spread;
			best = (struct reading){ before + spread / 2,
						 now.tv_sec * UINT64_C(1000000000) + now.tv_nsec };
		}
	}
	return best;
}

void clock_start(struct clock *clock)
{
	clock->first = read_both();
	do
		clock_adjust(clock);
	while (clock->latest.ns - clock->first.ns < FIRST_BASELINE_NS);
}

void clock_adjust(struct clock *clock)
{
	clock->latest = read_both();
	clock->ns_per_tick = (double)(clock->latest.ns - clock->first.ns) /
			     (double)(clock->latest.ticks - clock->first.ticks);
}

uint64_t clock_now(const struct clock *clock)
{
	return clock_convert(clock, ticks_now());
}
