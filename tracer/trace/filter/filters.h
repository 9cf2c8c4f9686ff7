/* Sinks that pass only some calls on to another, which they do not own. */
#pragma once

#include "tracer/trace/sink.h"

#define FILTERS_MAX_EVENTS (1 << 22) /* kept back at one time */

struct filter_options {
	uint64_t slower_ns;
	uint32_t slowest; /* these two are 0 for no limit */
	uint32_t last;
	bool judges_roots; /* decide only on roots, and keep their whole subtrees */
	bool ignores_order; /* show each root whole, though it overlaps another on its thread */
	bool wants_raw_times;
};

struct sink *slow_new(struct sink *next, const struct filter_options *options);
struct sink *last_new(struct sink *next, const struct filter_options *options);
