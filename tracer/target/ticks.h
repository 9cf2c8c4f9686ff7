/* The counter that stubs read. */
#pragma once

#include <stdint.h>

uint64_t ticks_now(void);
