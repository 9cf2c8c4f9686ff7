/* The books of a heap profile. They grow with the live blocks and the distinct stacks. */
#pragma once

#include "tracer/view/contexts.h"

#define LEDGER_MOMENTS 128

/* One stack's figures. Leaked bytes include those that are live. */
struct account {
	const struct heap_site *site; /* NULL for an unknown stack */
	uint64_t allocations;
	uint64_t bytes;
	uint64_t peak_bytes; /* at the whole heap's peak */
	uint64_t leaked_bytes;
	uint64_t leaked_blocks;
	uint64_t live_bytes;
	uint64_t peak_number; /* of the peak that `peak_bytes` is for */
};

enum figure {
	FIGURE_BYTES,
	FIGURE_PEAK,
	FIGURE_LEAKED,
};

struct ledger {
	struct account total;
	uint64_t frees;
	GPtrArray *accounts;
	uint64_t start_ns;
	uint64_t peak_ns;
	uint64_t end_ns;
	/* The most that was live in each span of `moment_ns`, which doubles as time goes on. */
	uint64_t moments[LEDGER_MOMENTS];
	unsigned moment_count;
	uint64_t moment_ns;

	GPtrArray *by_site;
	GHashTable *spaces; /* number to a table of the blocks' numbers by address */
	GArray *blocks; /* numbered from 1; a malloc for each would take a fifth of the time */
	size_t spare_block;
};

struct ledger *ledger_new(void);
void ledger_free(struct ledger *ledger);
void ledger_add(struct ledger *ledger, const struct heap_event *event);
/* Call it before reading the accounts. */
void ledger_close(struct ledger *ledger);
uint64_t ledger_figure(const struct account *account, enum figure figure);
/* The stacks as a tree, weighted by one figure: from the outermost call, or from the innermost. */
struct contexts *ledger_contexts(const struct ledger *ledger, enum figure figure, bool is_inverted);
