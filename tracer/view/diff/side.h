/* One run, made ready for a comparison of work: waiting is left out, and names are made alike. */
#pragma once

#include "tracer/view/diff/compare.h"
#include "tracer/view/paths/work.h"

/* All the paths of one function. */
struct member {
	const char *key;
	struct function_work work; /* the iterations are of all that have this key */
	const struct call_path *first;
	uint64_t calls;
	bool is_under_ignored; /* as well, so its loops cannot be told apart */
	GHashTable *callees; /* the set of their members */
	struct member *twin; /* on the other side, or NULL */
};

struct side {
	const struct work *work;
	struct member **at; /* by the index of a path; NULL if that is left out */
	GPtrArray *members; /* in order of first appearance. The first stands for the root. */
	GHashTable *by_key;
	uint64_t waits; /* calls of functions that wait */
	const char *random_source; /* a function that it calls, or NULL */
	bool has_ignored_loops;
};

void side_init(struct side *side, const struct work *work, const struct limits *limits);
void side_clear(struct side *side);
/* Whether it has names for little but what it imports. */
bool side_has_no_symbols(const struct side *side);
bool sides_differ_in_compiler(const struct side sides[2]);
