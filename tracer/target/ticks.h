/* The counter that stubs read. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

uint64_t ticks_now(void);
/* Whether the kernel has found it steady, and the same on every processor. */
bool ticks_are_trusted(void);
