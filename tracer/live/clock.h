/* Turns the ticks that stubs record into CLOCK_MONOTONIC. */
#pragma once

#include <stdint.h>

struct reading {
	uint64_t ticks;
	uint64_t ns;
};

struct clock {
	struct reading first;
	struct reading latest;
	double ns_per_tick;
};

void clock_start(struct clock *clock);
/* Refines the rate, and follows any slew of the system's clock. */
void clock_adjust(struct clock *clock);
uint64_t clock_now(const struct clock *clock);

static inline uint64_t clock_convert(const struct clock *clock, uint64_t ticks)
{
	return clock->latest.ns +
	       (int64_t)((double)(int64_t)(ticks - clock->latest.ticks) * clock->ns_per_tick);
}
