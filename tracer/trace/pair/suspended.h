/* A process's stacks that hold open calls but have no thread on them: suspended coroutines. */
#pragma once

#include "tracer/trace/stack.h"

struct suspended;

struct suspended *suspended_new(void);
/* It must be empty. */
void suspended_free(struct suspended *suspended);
/* Takes over the stack, which must not be empty. One with a key is found only by that. */
void suspended_add(struct suspended *suspended, struct stack *stack);
void suspended_remove(struct suspended *suspended, struct stack *stack);
/* A suspended stack that cannot be alive if `stack` is, or that must go to make room; or NULL. */
struct stack *suspended_find_stale(struct suspended *suspended, const struct stack *stack);
/* The stack that was left at about `sp`, or NULL. */
struct stack *suspended_find_resumed(struct suspended *suspended, uint64_t sp);
/* The same, or else one whose frames span `sp`. */
struct stack *suspended_find_holding(struct suspended *suspended, uint64_t sp);
struct stack *suspended_find_parked(struct suspended *suspended, uint64_t key);
struct stack *suspended_any(struct suspended *suspended);
