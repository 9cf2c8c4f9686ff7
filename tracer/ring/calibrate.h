/* Measures what a probe costs, by running the real recorder in ctrace's own process. */
#pragma once

#include <stdint.h>

/* 0 if it cannot be measured. `clock` is one of the CLOCK_BY_ values. */
uint32_t calibrate_probe_ns(uint32_t clock);
uint32_t calibrate_copy_ns(void);
