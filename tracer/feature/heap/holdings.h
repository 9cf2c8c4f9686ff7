/* What one address space is known to hold, for the search for unreachable blocks. */
#pragma once

#include "tracer/base/intervals.h"
#include "tracer/trace/sink.h"

/* In a block's address, since a pool's first block may start where its malloc block does. */
#define HOLDINGS_IN_POOL (UINT64_C(1) << 63)

/* Where a thread's stack is in use from. */
struct stack_end {
	uint64_t sp;
	uint64_t thread_pointer;
	bool is_live;
};

struct holdings {
	GHashTable *blocks; /* their sizes, by address */
	uint64_t lowest; /* of all the blocks that there have been */
	GTree *arenas; /* what allocators have mapped for themselves */
	GTree *stack_ends; /* by each one's stack pointer, an interval of a byte */
	GArray *words; /* uint64_t: what threads held in their registers */
	bool has_unknown_blocks; /* and so any memory may hold a live pointer */
	bool is_scanned;
};

struct holdings *holdings_new(void);
void holdings_free(struct holdings *holdings);
/* The events must come in order of time. HOLDINGS_IN_POOL is cleared unless it is needed. */
void holdings_apply(struct holdings *holdings, struct heap_event *event);
void holdings_note_mapping(struct holdings *holdings, uint64_t start, uint64_t end, bool is_arena);
void holdings_note_stack(struct holdings *holdings, struct stack_end end);
