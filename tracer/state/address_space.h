/* The threads that share one memory, and what ctrace has put there. */
#pragma once

#include "tracer/patch/injected.h"
#include "tracer/patch/preempted.h"
#include "tracer/state/run.h"

#define MOST_WATCHED_RENAMES 64

enum phase {
	PHASE_STARTING, /* it has no rings yet */
	PHASE_TRACING,
	PHASE_LEAVING, /* the next hold takes everything out */
	PHASE_LEFT, /* only threads that are parked, or wait in vfork, remain */
};

/* Code changes only while every thread is held. They arrive one by one, through the wait loop. */
struct hold {
	bool is_active;
	bool outlasts_detaches; /* it does not end while any other address space is leaving */
	uint64_t since_ns;
	unsigned still_count; /* threads that are held, parked, or waiting in vfork */
	bool is_first; /* it has set the address space up, and is yet to plant */
	GArray *maps; /* read once it is complete, if they are needed */
};

/* What is done for an attach or a detach while the threads still run. They come in this order. */
enum stage {
	STAGE_NONE,
	STAGE_PLAN, /* a detach starts at STAGE_DRAFT */
	STAGE_SHARE,
	STAGE_MAP,
	STAGE_SEARCH,
	STAGE_DRAFT,
	STAGE_ASK,
	STAGE_PARK,
	STAGE_HOLD,
	STAGE_OPEN, /* after an attach, for the threads that were parked */
};

struct approach {
	enum stage stage;
	uint64_t moved_ns; /* when it last made progress */
	guint next_thread;
	struct preempted *search;
	bool has_searched;
	bool is_alone; /* no other process has been found to share its memory */
	bool wants_to_leave;
};

struct address_space {
	struct run *run;
	uint32_t number;
	enum phase phase;
	struct hold hold;
	struct approach approach;
	struct injected *injected; /* NULL before an exec or an attach has been seen to */
	GPtrArray *threads;
	GHashTable *stub_frames; /* signal frames that were left holding an address in a stub */
	int attached_pid; /* nonzero until an attach is complete */
	uint64_t attached_ns;
	unsigned reclaim_tries;
	uint64_t active_ns; /* when one of its threads last had news */
	uint64_t renames; /* of threads that had named themselves already */
	int watched_fd; /* whose use stops the thread; or a WATCH_ value */
	bool has_traced; /* it has reached PHASE_TRACING */
	bool must_exec_again; /* its program has been denied its privileges */
	bool can_unmap; /* no thread can reach a stub any more */
	bool owes_open_calls; /* its threads were running before it had probes */
	bool is_forked;
	bool is_descendant; /* its attach was not asked for by name, and may fail */
	bool is_passed_over; /* it runs none of the chosen programs, and is only followed */
	bool is_filtered; /* by seccomp */
	bool serves_own_faults; /* by userfaultfd, so a copy of too much could block or be noticed
				 */
	bool has_no_rings;
	bool is_retiring; /* the next change takes the probes of retired functions out */
	bool needs_early_death_stack; /* its frames can be named only while all its threads live */
	struct feature_states feature_states;
};

/* Takes over `injected`, which may be NULL. The run keeps the address space in its list. */
struct address_space *address_space_new(struct run *run, struct injected *injected);
/* It must have no threads. */
void address_space_free(struct address_space *space);
/* The mappings, while every thread is held. They may lack what ctrace has added in this hold. */
const GArray *address_space_maps(struct address_space *space, int tid);
/* Tells the probes how to behave from now on, going by the flags above. */
void address_space_publish(struct address_space *space);

static inline bool address_space_is_leaving(const struct address_space *space)
{
	return space->phase >= PHASE_LEAVING;
}
