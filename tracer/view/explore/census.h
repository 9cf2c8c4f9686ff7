/* Adds up a stretch of a trace: by function, by call path, and by caller and callee. */
#pragma once

#include "tracer/trace/sink.h"
#include "tracer/view/summary/histogram.h"

#define CENSUS_BINS 128 /* two for each power of two */

/* The calls of about one duration, and the slowest of them. */
struct census_bin {
	uint64_t calls;
	uint64_t start_ns;
	uint64_t elapsed_ns;
	uint64_t duration_ns;
	char *text; /* its values, or NULL */
};

struct census_row {
	const struct function *function;
	uint64_t total_ns;
	uint64_t self_ns;
	uint64_t self_waits_ns;
	struct histogram durations;
	struct census_bin bins[CENSUS_BINS];
	struct census_path *stray; /* stands for it in the paths that there is no room for */
};

struct census_path {
	struct census_path *parent; /* NULL for a root */
	struct census_row *row;
	uint32_t number;
	uint32_t depth;
	uint64_t calls;
	uint64_t total_ns; /* with recursion and open calls, and without waits: for a flame graph */
	uint64_t edge_ns; /* as a graph has it */
	bool is_stray;
};

struct census_edge {
	const struct function *caller; /* NULL for a root */
	const struct function *callee;
	uint64_t calls;
	uint64_t total_ns;
};

struct census {
	struct sink sink;
	GPtrArray *rows; /* by index; NULL where there was no call */
	GPtrArray *paths; /* each after its parent */
	GHashTable *known_paths;
	struct census_path *recent[1024];
	bool times_open_calls; /* as an estimate from parts must */
	struct census_bin *renewed; /* by the latest end, or NULL */
};

/* Its sink uses call->view, and has no finish or free. */
struct census *census_new(void);
void census_free(struct census *census);
/* Starts again from nothing. Calls that are open stay good. */
void census_reset(struct census *census);
/* Holds struct census_edge. */
GArray *census_edges(const struct census *census);
