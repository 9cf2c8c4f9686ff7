/* A process's stacks that hold open calls but have no thread on them: suspended coroutines. */
#pragma once

#include "tracer/trace/stack.h"

struct parked;

struct parked *parked_new(void);
/* It must be empty. */
void parked_free(struct parked *parked);
/* Takes over the stack, which must not be empty. */
void parked_add(struct parked *parked, struct stack *stack);
void parked_remove(struct parked *parked, struct stack *stack);
/* A parked stack that cannot be alive if `stack` is, or that must go to make room; or NULL. */
struct stack *parked_find_stale(struct parked *parked, const struct stack *stack);
/* The stack that was left at about `sp`, or NULL. */
struct stack *parked_find_resumed(struct parked *parked, uint64_t sp);
/* The same, or else one whose frames span `sp`. */
struct stack *parked_find_holding(struct parked *parked, uint64_t sp);
struct stack *parked_any(struct parked *parked);
