/*
 * All that ctrace has put into one address space. A function that takes a `tid` injects system
 * calls into that thread, which must be paused.
 */
#pragma once

#include "tracer/probe/arena.h"
#include "tracer/probe/pool.h"
#include "tracer/target/unwind.h"

struct space {
	struct layout *layout;
	int memory;
	GPtrArray *arenas;
	struct pool *pool; /* NULL without rings */
	struct unwinder *unwinder; /* NULL until it is needed, and whenever a load has gone */
	struct control control;
	uint64_t control_addr; /* 0 until set up */
	uint64_t trampoline;
	uint8_t *displaced; /* the bytes under the trampoline */
};

/* Touches nothing in the target. */
struct space *space_new(struct catalog *catalog, int tid, GError **error);
/* For the child of a fork, which has the stubs and patches, but no rings. */
struct space *space_copy(const struct space *space);
/* A copy takes no descriptor until this, so a burst of forks cannot use them all up. */
void space_open(struct space *space, int tid);
void space_free(struct space *space);

/* Brings the layout into line with the mappings. It does not need threads to be stopped. */
void space_scan(struct space *space, int tid);
void space_forget_range(struct space *space, uint64_t start, uint64_t end);
/* Forgets the generated code that new code replaces. False if a file lies there. */
bool space_make_room(struct space *space, uint64_t start, uint64_t end);

bool space_inject(struct space *space, int tid, struct injector *injector, GError **error);
/* Maps the control page, unless a fork has passed one on. */
bool space_set_up(struct space *space, struct injector *injector, GError **error);
/* Writes space->control into the target. */
bool space_publish(const struct space *space);
/* No thread may be in a stub, or be able to reach one. */
void space_unmap(struct space *space, struct injector *injector);
void space_remove_trampoline(struct space *space);
