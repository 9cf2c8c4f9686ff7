#include "tracer/view/summary/histogram.h"

#include <glib.h>
#include <string.h>

enum {
	STEPS = 1 << HISTOGRAM_STEP_BITS, /* buckets in each power of two */
	ALL_BUCKETS = (64 - HISTOGRAM_STEP_BITS + 1) * STEPS,
};

static uint64_t middle_of(uint32_t bucket)
{
	if (bucket < 2 * STEPS)
		return bucket;

	uint64_t width = UINT64_C(1) << (bucket / STEPS - 1);

	return (STEPS + bucket % STEPS) * width + width / 2;
}

void histogram_widen(struct histogram *histogram, uint64_t value)
{
	uint32_t bucket = histogram_bucket_of(value);
	uint32_t first = bucket - bucket % STEPS;
	uint32_t end = first + STEPS;

	histogram->min = histogram->len ? MIN(histogram->min, value) : value;
	histogram->max = MAX(histogram->max, value);
	histogram->end = histogram->max + 1;
	if (bucket - histogram->first < histogram->len)
		return;
	if (histogram->len) {
		first = MIN(first, histogram->first);
		end = MAX(end, histogram->first + histogram->len);
	}

	uint16_t *buckets = g_new0(uint16_t, end - first);

	if (histogram->len)
		memcpy(buckets + (histogram->first - first), histogram->buckets,
		       histogram->len * sizeof(*buckets));
	g_free(histogram->buckets);
	histogram->buckets = buckets;
	histogram->first = first;
	histogram->len = end - first;
}

void histogram_carry(struct histogram *histogram, uint32_t bucket)
{
	if (!histogram->carries)
		histogram->carries = g_new0(uint64_t, ALL_BUCKETS);
	histogram->carries[bucket]++;
}

uint64_t histogram_percentile(const struct histogram *histogram, unsigned percent)
{
	uint64_t rank = (histogram->count * percent + 99) / 100;
	uint64_t seen = 0;

	if (rank <= 1)
		return histogram->min;
	if (rank >= histogram->count)
		return histogram->max;
	for (uint32_t bucket = histogram->first;; bucket++) {
		seen += histogram->buckets[bucket - histogram->first];
		if (histogram->carries)
			seen += histogram->carries[bucket] * (UINT16_MAX + 1);
		if (seen >= rank)
			return CLAMP(middle_of(bucket), histogram->min, histogram->max);
	}
}

void histogram_clear(struct histogram *histogram)
{
	g_free(histogram->buckets);
	g_free(histogram->carries);
	*histogram = (struct histogram){ 0 };
}
