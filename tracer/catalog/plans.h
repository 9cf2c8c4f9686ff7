/* Makes each routine's plans when they are first needed, and keeps them in the routine. */
#pragma once

#include "tracer/catalog/catalog.h"

/* Of tail calls that are followed from one function. */
#define PLANS_MAX_CHAIN 256

struct plan_order {
	struct routine *routine;
	enum coverage coverage;
};

/* Makes many plans at once, on several threads. No routine may come twice. */
void plans_make_ahead(struct catalog *catalog, const struct plan_order *orders, size_t count);
/*
 * The same for all that is selected in a module that no process has yet, in three steps. Only the
 * second is slow, and it may run on any thread. The third frees the batch.
 */
struct plan_batch *plans_order(struct catalog *catalog, struct module *module);
void plans_fill(struct plan_batch *batch);
void plans_deliver(struct plan_batch *batch);
/* A plan is refused too if a function that it tail-calls cannot show its exits. */
const struct plan *plans_get(struct catalog *catalog, struct routine *routine,
			     enum coverage coverage, bool traps_only);
/* The same, but with no regard to what it tail-calls. */
struct plan *plans_get_alone(struct catalog *catalog, struct routine *routine,
			     enum coverage coverage, bool traps_only);
/* Replaces its plans, since a feature now wants more of them. False if it had none. */
bool plans_renew(struct catalog *catalog, struct routine *routine);
/* Writes what is new to the cache. It is slow, so the targets should have been let go. */
void plans_keep(struct catalog *catalog);
