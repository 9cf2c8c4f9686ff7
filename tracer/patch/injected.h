/*
 * All that ctrace has put into one address space. A function that takes a `tid` injects system
 * calls into that thread, which must be paused.
 */
#pragma once

#include "tracer/patch/arena.h"
#include "tracer/patch/draft.h"
#include "tracer/ring/pool.h"
#include "tracer/target/own_filter.h"
#include "tracer/target/unwind.h"

struct injected {
	struct loaded_modules *modules;
	struct own_filter *own_filter; /* the run's */
	int memory;
	int memory_tid; /* the thread that it was opened through */
	GPtrArray *arenas;
	struct draft *draft; /* NULL unless the next change has been begun */
	GPtrArray *works; /* of the latest change; freeing them would lengthen its hold */
	struct pool *pool; /* NULL without rings */
	struct unwinder *unwinder; /* NULL until it is needed, and whenever a module has gone */
	struct control control;
	uint64_t control_addr; /* 0 until set up */
	uint64_t trampoline;
	bool is_copy; /* made by a fork */
	bool is_live; /* it has probes, so each new module is reported by the loader */
	uint8_t *displaced; /* the bytes under the trampoline */
};

/* Touches nothing in the target. */
struct injected *injected_new(struct catalog *catalog, struct own_filter *own_filter, int tid,
			      GError **error);
/* For the child of a fork, which has the stubs and patches, but no rings. */
struct injected *injected_copy(const struct injected *injected);
/*
 * Opens the memory anew, through this thread. A copy has none until then, so that a burst of forks
 * cannot use up the descriptors.
 */
void injected_open(struct injected *injected, int tid);
/* An attach maps memory while other threads run, and a fork may have come before it was done. */
bool injected_is_stale(const struct injected *injected);
void injected_free(struct injected *injected);

/*
 * Brings the modules into line with the mappings. Threads need not be stopped. If it may wait, it
 * returns false while a file is being planned in the background, and is to be called again.
 */
bool injected_scan(struct injected *injected, int tid, const GArray *maps, bool may_wait);
void injected_forget_range(struct injected *injected, uint64_t start, uint64_t end);
/* Forgets the generated code there, and adds its modules to `gone`. False if a file lies there. */
bool injected_make_room(struct injected *injected, uint64_t start, uint64_t end, GPtrArray *gone);

/* The first injection does this if need be. The thread may be running. */
bool injected_place_trampoline(struct injected *injected, int tid, GError **error);
bool injected_inject(struct injected *injected, int tid, struct injector *injector, GError **error);
/* Maps the control page and the undo notes, unless a fork has passed one on. */
bool injected_set_up(struct injected *injected, struct injector *injector, GError **error);
/* Writes space->control into the target. */
bool injected_publish(const struct injected *injected);
/* No thread may be in a stub, or be able to reach one. */
void injected_unmap(struct injected *injected, struct injector *injector);
void injected_remove_trampoline(struct injected *injected);
