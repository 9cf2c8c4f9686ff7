/* Percentiles to within 1/32, in 32 bytes for each power of two that the values span. */
#pragma once

#include <stdint.h>

#define HISTOGRAM_STEP_BITS 4

/* All zeroes is an empty one. */
struct histogram {
	uint64_t count;
	uint64_t min;
	uint64_t max;
	uint64_t end; /* one more than that, or 0 */
	uint16_t *buckets; /* a window of `len` buckets from `first` */
	uint64_t *carries; /* how often each bucket has wrapped; NULL until one has */
	uint32_t first;
	uint32_t len;
};

__attribute__((cold)) void histogram_widen(struct histogram *histogram, uint64_t value);
__attribute__((cold)) void histogram_carry(struct histogram *histogram, uint32_t bucket);
/* By nearest rank, and never outside min and max. 0 when empty. */
uint64_t histogram_percentile(const struct histogram *histogram, unsigned percent);
void histogram_clear(struct histogram *histogram);

static inline uint32_t histogram_bucket_of(uint64_t value)
{
	int shift = 63 - HISTOGRAM_STEP_BITS - __builtin_clzll(value | 1 << HISTOGRAM_STEP_BITS);

	return (shift << HISTOGRAM_STEP_BITS) + (value >> shift);
}

static inline void histogram_add(struct histogram *histogram, uint64_t value)
{
	uint32_t bucket = histogram_bucket_of(value);

	if (value < histogram->min || value >= histogram->end)
		histogram_widen(histogram, value);
	histogram->count++;
	if (++histogram->buckets[bucket - histogram->first] == 0)
		histogram_carry(histogram, bucket);
}
