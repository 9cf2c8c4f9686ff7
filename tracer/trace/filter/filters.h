/* Sinks that pass only some calls on to another, which they do not own. */
#pragma once

#include "tracer/trace/stack.h"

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

enum rows_by {
	ROWS_BY_FUNCTION,
	ROWS_BY_MODULE,
	ROWS_BY_FILE,
};

struct reshape_options {
	bool is_own; /* show a library's function only where one of the user's calls it */
	enum rows_by by;
	void (*on_shown)(void *context, const struct function *function); /* of a library's */
	void *context;
};

struct fold_options {
	bool hides_quick; /* each root is a slow one, and what took little of it is one line */
	bool is_watched; /* someone reads the calls as they come */
};

/* `calls` has the next sink, and the depth that must wait for this one. */
struct sink *reshape_new(const struct calls *calls, struct reshape_options options);
struct sink *lanes_new(struct sink *next);
/* It must come after the lanes, and before a tree as text. */
struct sink *fold_new(struct sink *next, struct fold_options options);
