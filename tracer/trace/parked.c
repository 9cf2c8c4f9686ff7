#include "tracer/trace/parked.h"

enum {
	/* A switch may push or pop a few registers between saving and loading the stack pointer. */
	RESUME_SLACK = 256,
	MAX_STACKS = 1 << 18,
};

struct parked {
	GTree *stacks; /* by left_at */
};

static int compare_addresses(gconstpointer a, gconstpointer b)
{
	return ((uintptr_t)a > (uintptr_t)b) - ((uintptr_t)a < (uintptr_t)b);
}

struct parked *parked_new(void)
{
	struct parked *parked = g_new(struct parked, 1);

	parked->stacks = g_tree_new(compare_addresses);
	return parked;
}

void parked_free(struct parked *parked)
{
	if (!parked)
		return;
	g_tree_unref(parked->stacks);
	g_free(parked);
}

void parked_add(struct parked *parked, struct stack *stack)
{
	g_tree_insert(parked->stacks, GSIZE_TO_POINTER(stack->left_at), stack);
}

void parked_remove(struct parked *parked, struct stack *stack)
{
	g_tree_remove(parked->stacks, GSIZE_TO_POINTER(stack->left_at));
}

static struct stack *stack_of(GTreeNode *node)
{
	return node ? g_tree_node_value(node) : NULL;
}

struct neighbours {
	struct stack *below; /* left at or under the address */
	struct stack *above;
};

static struct neighbours find_neighbours(struct parked *parked, uint64_t sp)
{
	GTreeNode *above = g_tree_upper_bound(parked->stacks, GSIZE_TO_POINTER(sp));
	GTreeNode *below = above ? g_tree_node_previous(above) : g_tree_node_last(parked->stacks);

	return (struct neighbours){ stack_of(below), stack_of(above) };
}

struct stack *parked_find_stale(struct parked *parked, const struct stack *stack)
{
	struct neighbours near = find_neighbours(parked, stack->left_at);

	if (near.below &&
	    (near.below->left_at == stack->left_at || near.below->frames->sp == stack->frames->sp))
		return near.below;
	if (near.above && near.above->frames->sp == stack->frames->sp)
		return near.above;
	return g_tree_nnodes(parked->stacks) >= MAX_STACKS ? parked_any(parked) : NULL;
}

struct stack *parked_find_resumed(struct parked *parked, uint64_t sp)
{
	struct neighbours near = find_neighbours(parked, sp);

	if (near.below && sp - near.below->left_at <= RESUME_SLACK)
		return near.below;
	return near.above && near.above->left_at - sp <= RESUME_SLACK ? near.above : NULL;
}

struct stack *parked_find_holding(struct parked *parked, uint64_t sp)
{
	struct stack *below = find_neighbours(parked, sp).below;

	return below && sp <= below->frames->sp ? below : parked_find_resumed(parked, sp);
}

struct stack *parked_any(struct parked *parked)
{
	return stack_of(g_tree_node_first(parked->stacks));
}
