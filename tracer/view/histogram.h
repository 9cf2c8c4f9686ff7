/* Percentiles to within 1/32, in 32 bytes for each power of two that the values span. */
#pragma once

#include <stdint.h>

/* All zeroes is an empty one. */
struct histogram {
	uint64_t count;
	uint64_t min;
	uint64_t max;
	uint16_t *buckets; /* a window of `len` buckets from `first` */
	uint64_t *carries; /* how often each bucket has wrapped; NULL until one has */
	uint32_t first;
	uint32_t len;
};

void histogram_add(struct histogram *histogram, uint64_t value);
/* By nearest rank, and never outside min and max. 0 when empty. */
uint64_t histogram_percentile(const struct histogram *histogram, unsigned percent);
void histogram_clear(struct histogram *histogram);
