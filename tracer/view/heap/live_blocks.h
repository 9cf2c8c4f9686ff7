/* A heap profile's data. Its size grows with the live blocks and the distinct stacks. */
#pragma once

#include "tracer/view/heap/live_maps.h"
#include "tracer/view/paths/call_paths.h"

#define LIVE_BLOCKS_SAMPLES 128

/* One stack's figures. Leaked bytes include those that are live. */
struct stack_totals {
	const struct heap_site *site; /* NULL for an unknown stack */
	uint64_t allocations;
	uint64_t bytes;
	uint64_t peak_bytes; /* at the whole heap's peak */
	uint64_t leaked_bytes;
	uint64_t leaked_blocks;
	uint64_t unreachable_bytes;
	uint64_t unreachable_blocks;
	uint64_t temporary;
	uint64_t live_bytes;
	uint64_t peak_number; /* of the peak that `peak_bytes` is for */
};

enum figure {
	FIGURE_BYTES,
	FIGURE_PEAK,
	FIGURE_LEAKED,
};

struct live_blocks {
	struct stack_totals overall;
	uint64_t frees;
	uint64_t scans;
	uint64_t longest_scan_ns;
	bool lacks_temporaries; /* an old recording does not tell them */
	struct live_maps *maps;
	GPtrArray *stacks;
	uint64_t start_ns;
	uint64_t peak_ns;
	uint64_t end_ns;
	/* The most that was live in each span of `sample_ns`, which doubles as time goes on. */
	uint64_t samples[LIVE_BLOCKS_SAMPLES];
	unsigned sample_count;
	uint64_t sample_ns;

	GPtrArray *by_site;
	GHashTable *spaces; /* number to a table of the blocks' numbers by address */
	GArray *pool; /* numbered from 1; a malloc for each would take a fifth of the time */
	size_t first_spare;
};

struct live_blocks *live_blocks_new(void);
void live_blocks_free(struct live_blocks *blocks);
void live_blocks_add(struct live_blocks *blocks, const struct heap_event *event);
/* Call it before reading `stacks`. */
void live_blocks_close(struct live_blocks *blocks);
uint64_t live_blocks_figure(const struct stack_totals *totals, enum figure figure);
/* The stacks as a tree, weighted by one figure: from the outermost call, or from the innermost. */
struct call_paths *live_blocks_paths(const struct live_blocks *blocks, enum figure figure,
				     bool is_inverted);
