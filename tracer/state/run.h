/* One live trace: what all its address spaces and threads share. */
#pragma once

#include "tracer/base/background.h"
#include "tracer/catalog/catalog.h"
#include "tracer/ring/clock.h"
#include "tracer/ring/tracer_alive.h"
#include "tracer/sampler/sampler.h"
#include "tracer/target/own_filter.h"
#include "tracer/target/proc/proc.h"
#include "tracer/trace/stack.h"

enum timing {
	TIMING_CALLS,
	TIMING_ORDER, /* only recorded registers need a time, to order them between threads */
	TIMING_NONE,
};

struct run_options {
	struct calls calls;
	uint64_t duration_ns; /* 0 for no limit */
	enum timing timing;
	char *const *programs; /* globs, ending with NULL; with none, every program is traced */
	bool is_watched; /* the sink is to be ticked after every drain */
	bool follows_children;
	bool takes_descendants;
	/* Called when there is sure to be a trace, before any of it is written. */
	void (*on_started)(void *context);
	/* Called once the probes of an attach are live. */
	void (*on_attached)(int pid, unsigned threads);
	/* Called once all of them are. */
	void (*on_all_attached)(void *context);
	void (*warn)(const char *sentence);
	void *context;
};

/* What each probe costs the target. */
struct prices {
	uint32_t clock; /* a CLOCK_BY_ value: how probes tell the time */
	uint32_t probe_ns;
	uint32_t value_ns; /* a probe that only records a register */
	uint32_t copy_ns;
	uint64_t trap_exit_ns; /* the usual time from seeing a breakpoint to its record */
	GHashTable *traps; /* routine to what its breakpoints have cost */
};

/* What tracing has cost the target so far. */
struct cost {
	struct cpu_time used; /* by the traced processes */
	uint64_t stalls_ns;
	uint64_t ended_ns; /* the overhead of the threads that have ended */
	uint64_t unsampled_ns; /* the price of the probes that came before sampling was tried */
	uint64_t in_probes_ns; /* where the samples of user code fell */
	uint64_t in_program_ns;
	uint64_t in_stubs; /* a count of those that fell in a probe, outside the recorder */
	struct background *warm_up;
	bool has_tried_sampling;
};

/* What has become of the options' `programs`. */
struct programs {
	GHashTable *matched; /* globs */
	GHashTable *harmless; /* the identities of files that can safely be followed */
	GPtrArray *seen; /* the first few names that matched none */
};

struct run {
	struct run_options options;
	struct catalog *catalog;
	struct features *features; /* the catalog's */
	struct calls calls;
	struct stats stats;
	struct clock clock;
	struct prices prices;
	struct sampler *sampler; /* NULL until samples are wanted, or if they are refused */
	struct cost cost;
	struct programs programs;
	struct tracer_alive tracer_alive;
	struct own_filter own_filter;
	GHashTable *threads; /* tid to struct thread */
	GHashTable *unclaimed; /* tids whose first stop came before their parent's event */
	GPtrArray *spaces;
	GQueue approaches; /* the address spaces that wait their turn to be attached or left */
	GPtrArray *active; /* the threads whose rings are looked at in every round */
	GArray *ways; /* struct burst_routine, by routine number, as the drain learns them */
	uint32_t space_count; /* ever made */
	uint32_t armed_programs; /* address spaces that were given probes, and not by a fork */
	GArray *ended; /* int: processes that ended before their attach was complete */
	GError *failure;
	uint64_t epoch_ns; /* as a task has it */
	uint64_t deadline_ns;
	bool has_no_fast_drain; /* every record must take the drain's slow way */
	bool wants_tick; /* before its time */
	bool is_privileged;
	bool is_live; /* every process that it began with has its probes */
	bool is_ending;
	bool has_traced; /* so there is something to report */
	bool has_program; /* it was started, not attached to */
};

/* What the catalog must watch for, given the privileges of this process. */
unsigned run_watches(void);
struct run *run_new(struct catalog *catalog, const struct run_options *options);
void run_free(struct run *run);
/* There is now sure to be a trace. */
void run_note_start(struct run *run);
/* A thread that has been kept waiting since then is let go. */
void run_note_pause(struct run *run, uint64_t since_ns);
