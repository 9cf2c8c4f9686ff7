#include "tracer/target/ticks.h"

#include <x86intrin.h>

uint64_t ticks_now(void)
{
	return __rdtsc();
}
