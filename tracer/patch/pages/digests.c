#include "tracer/patch/pages/digests.h"

#include <stdatomic.h>
#include <xxhash.h>

#include "tracer/base/parallel.h"
#include "tracer/target/proc/memory.h"

enum {
	RUNS_FOR_A_THREAD = 4
};

struct check {
	int memory;
	uint64_t start;
	const uint64_t *digests;
	size_t count;
	atomic_bool has_failed;
};

uint64_t digests_of_page(const uint8_t *bytes)
{
	return XXH3_64bits(bytes, DIGESTS_PAGE) | 1;
}

static void check_run(void *context, unsigned worker G_GNUC_UNUSED, size_t index)
{
	struct check *check = context;
	size_t last = MIN((index + 1) * DIGESTS_RUN, check->count);
	uint8_t bytes[DIGESTS_RUN][DIGESTS_PAGE];

	for (size_t first = index * DIGESTS_RUN, end; first < last; first = end + 1) {
		for (end = first; end < last && check->digests[end];)
			end++;
		bool is_same = end == first ||
			       memory_read(check->memory, check->start + first * DIGESTS_PAGE,
					   bytes, (end - first) * DIGESTS_PAGE);

		for (size_t i = first; i < end && is_same; i++)
			is_same = digests_of_page(bytes[i - first]) == check->digests[i];
		if (!is_same)
			check->has_failed = true;
	}
}

bool digests_hold(int memory, uint64_t start, const GArray *digests)
{
	struct check check = { memory, start - start % DIGESTS_PAGE,
			       (const uint64_t *)digests->data, .count = digests->len };
	size_t used = 0;

	for (size_t i = 0; i < check.count; i++)
		used += !!check.digests[i];
	parallel_run((check.count + DIGESTS_RUN - 1) / DIGESTS_RUN,
		     RUNS_FOR_A_THREAD * check.count / MAX(used, 1) + 1, check_run, &check);
	return !check.has_failed;
}
