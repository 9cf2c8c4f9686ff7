#include "tracer/feature/heap/holdings.h"

struct holdings *holdings_new(void)
{
	struct holdings holdings = { g_hash_table_new(NULL, NULL), UINT64_MAX, intervals_new(),
				     intervals_new(),
				     .words = g_array_new(false, false, sizeof(uint64_t)) };

	return g_memdup2(&holdings, sizeof(holdings));
}

static void forget_stacks(struct holdings *holdings, uint64_t start, uint64_t end)
{
	for (struct interval_of piece; intervals_take(holdings->stack_ends, start, end, &piece);)
		g_free(piece.value);
}

void holdings_free(struct holdings *holdings)
{
	forget_stacks(holdings, 0, UINT64_MAX);
	g_hash_table_unref(holdings->blocks);
	g_tree_unref(holdings->arenas);
	g_tree_unref(holdings->stack_ends);
	g_array_unref(holdings->words);
	g_free(holdings);
}

void holdings_apply(struct holdings *holdings, struct heap_event *event)
{
	uint64_t plain = event->addr & ~HOLDINGS_IN_POOL;
	/* A new block needs the mark if its address is taken, and a freed one if it has it. */
	uint64_t held = event->kind == HEAP_ALLOCATE ? plain : event->addr;

	if (event->addr != plain &&
	    !g_hash_table_contains(holdings->blocks, GSIZE_TO_POINTER(held)))
		event->addr = plain;
	if (event->kind == HEAP_FREE)
		g_hash_table_remove(holdings->blocks, GSIZE_TO_POINTER(event->addr));
	if (event->kind != HEAP_ALLOCATE)
		return;
	g_hash_table_insert(holdings->blocks, GSIZE_TO_POINTER(event->addr),
			    GSIZE_TO_POINTER(event->size));
	holdings->lowest = MIN(holdings->lowest, plain);
}

void holdings_note_mapping(struct holdings *holdings, uint64_t start, uint64_t end, bool is_arena)
{
	forget_stacks(holdings, start, end);
	intervals_remove(holdings->arenas, start, end);
	if (is_arena)
		intervals_add(holdings->arenas, (struct interval_of){ start, .end = end });
}

void holdings_note_stack(struct holdings *holdings, struct stack_end end)
{
	forget_stacks(holdings, end.sp, end.sp + 1);
	intervals_add(holdings->stack_ends,
		      (struct interval_of){ end.sp, end.sp + 1, g_memdup2(&end, sizeof(end)) });
}
