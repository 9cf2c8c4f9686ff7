#include "tracer/trace/pair/suspended.h"

enum {
	/* A switch may push or pop a few registers between saving and loading the stack pointer. */
	RESUME_SLACK = 256,
	MAX_STACKS = 1 << 18,
};

struct suspended {
	GTree *stacks; /* by left_at */
	GTree *parked; /* by key */
};

static int compare_addresses(gconstpointer a, gconstpointer b)
{
	return ((uintptr_t)a > (uintptr_t)b) - ((uintptr_t)a < (uintptr_t)b);
}

struct suspended *suspended_new(void)
{
	struct suspended *suspended = g_new(struct suspended, 1);

	suspended->stacks = g_tree_new(compare_addresses);
	suspended->parked = g_tree_new(compare_addresses);
	return suspended;
}

void suspended_free(struct suspended *suspended)
{
	if (!suspended)
		return;
	g_tree_unref(suspended->stacks);
	g_tree_unref(suspended->parked);
	g_free(suspended);
}

void suspended_add(struct suspended *suspended, struct stack *stack)
{
	g_tree_insert(stack->key ? suspended->parked : suspended->stacks,
		      GSIZE_TO_POINTER(stack->key ?: stack->left_at), stack);
}

void suspended_remove(struct suspended *suspended, struct stack *stack)
{
	g_tree_remove(stack->key ? suspended->parked : suspended->stacks,
		      GSIZE_TO_POINTER(stack->key ?: stack->left_at));
	stack->key = 0;
}

struct stack *suspended_find_parked(struct suspended *suspended, uint64_t key)
{
	return g_tree_lookup(suspended->parked, GSIZE_TO_POINTER(key));
}

static struct stack *stack_of(GTreeNode *node)
{
	return node ? g_tree_node_value(node) : NULL;
}

struct neighbours {
	struct stack *below; /* left at or under the address */
	struct stack *above;
};

static struct neighbours find_neighbours(struct suspended *suspended, uint64_t sp)
{
	GTreeNode *above = g_tree_upper_bound(suspended->stacks, GSIZE_TO_POINTER(sp));
	GTreeNode *below =
		above ? g_tree_node_previous(above) : g_tree_node_last(suspended->stacks);

	return (struct neighbours){ stack_of(below), stack_of(above) };
}

struct stack *suspended_find_stale(struct suspended *suspended, const struct stack *stack)
{
	struct neighbours near = find_neighbours(suspended, stack->left_at);

	if (near.below &&
	    (near.below->left_at == stack->left_at || near.below->frames->sp == stack->frames->sp))
		return near.below;
	if (near.above && near.above->frames->sp == stack->frames->sp)
		return near.above;
	return g_tree_nnodes(suspended->stacks) >= MAX_STACKS ? suspended_any(suspended) : NULL;
}

struct stack *suspended_find_resumed(struct suspended *suspended, uint64_t sp)
{
	struct neighbours near = find_neighbours(suspended, sp);

	if (near.below && sp - near.below->left_at <= RESUME_SLACK)
		return near.below;
	return near.above && near.above->left_at - sp <= RESUME_SLACK ? near.above : NULL;
}

struct stack *suspended_find_holding(struct suspended *suspended, uint64_t sp)
{
	struct stack *below = find_neighbours(suspended, sp).below;

	return below && sp <= below->frames->sp ? below : suspended_find_resumed(suspended, sp);
}

struct stack *suspended_any(struct suspended *suspended)
{
	return stack_of(g_tree_node_first(suspended->stacks)
				?: g_tree_node_first(suspended->parked));
}
