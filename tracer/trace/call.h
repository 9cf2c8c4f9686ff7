/* What a trace is made of. Names come from the target: they may hold any bytes but NUL. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define FUNCTION_NO_INDEX UINT32_MAX /* of one that only the text of a tree is given */

enum author {
	AUTHOR_USER,
	AUTHOR_LIBRARY, /* it came with the language, or with a package */
	AUTHOR_START_UP, /* it runs before main or after it */
};

/* Lives until the trace ends. Every process that maps a file shares its functions. */
struct function {
	const char *name;
	const char *module;
	uint64_t vaddr;
	uint32_t index; /* dense from 0, so that a view can keep an array */
	uint32_t line;
	const char *file; /* NULL unless source lines were asked for, and found */
	bool in_library;
	bool focus; /* matches -F */
	bool is_partial; /* it lost its probes on the way */
	bool is_unnamed; /* it has no symbol */
	bool is_inlined; /* these three appear in samples, and their calls are not counted */
	bool is_untraced;
	bool is_uncounted;
	bool is_syscall;
	bool is_generated; /* it was compiled as the program ran */
	bool has_stub; /* a managed method whose frame is the caller of the function that runs it */
	bool has_no_native_stack; /* a managed method: the native stack is only its runtime's */
	const char *soname; /* these two may be NULL, and serve only to match patterns */
	char **symbols;
	const char *full_name; /* either of these may be `name`; they are NULL in a stand-in */
	const char *short_name;
	uint8_t owner; /* fully known only under --own */
	bool holds_module; /* its name says which that is */
};

/* All zeroes outside a Go program, and while its scheduler runs. */
struct goroutine {
	uint64_t id;
	uint64_t parent; /* 0 if that is not known */
	uint32_t slot; /* dense from 1, and used again once the goroutine has ended */
	uint32_t
		family : 31; /* one call of a -F function and the goroutines that it starts, or 0 */
	uint32_t is_follower : 1; /* it is one of the latter */
};

enum lane_kind {
	LANE_THREAD,
	LANE_GOROUTINE,
	LANE_COROUTINE,
};

/* Time off the processor. */
struct waits {
	uint64_t blocked_ns;
	uint64_t runnable_ns;
};

struct task {
	int pid;
	int tid;
	char name[16];
	void *view; /* the sink's own; NULL at first, and the sink's to free in task_end */
	uint64_t overhead_ns; /* what tracing has cost the thread so far */
	uint64_t epoch_ns; /* added to a time, gives the time since 1970; 0 if that is not known */
	struct waits waited; /* so far */
	bool has_waits;
	struct goroutine goroutine; /* that it is running */
	enum lane_kind lane_kind; /* past the filter of lanes, a task may be less than a thread */
	uint64_t lane;
	const char *detail; /* of the entry or the end that a hook is being given, or NULL */
};

struct call {
	const struct function *function;
	uint64_t id; /* from 1 */
	uint64_t start_ns;
	uint64_t child_ns; /* spent in the shown children that have closed */
	uint64_t overhead_ns; /* at leave: what tracing cost the thread during this call */
	uintptr_t view; /* the sink's own, from enter to leave; 0 at first */
	uint32_t depth; /* 0 for a root */
	bool was_open; /* predates an attach or fork: a parent, but not counted */
	bool recursive; /* an ancestor is a counted call of the same function */
	bool has_waits; /* the rest is set only if so, and at leave */
	struct waits waits; /* part of the duration; what is left of that is CPU time */
	struct waits child_waits;
};

enum how {
	HOW_RETURN,
	HOW_UNWIND,
	HOW_TAIL,
	HOW_EXIT,
	HOW_DETACH,
	HOW_CUT, /* the span that it was in has ended */
};

/* Never below the sum of the children, since the overhead is only an estimate. */
static inline uint64_t call_duration(const struct call *call, uint64_t end_ns)
{
	int64_t own_ns = (int64_t)(end_ns - call->start_ns - call->overhead_ns - call->child_ns);

	return call->child_ns + (own_ns > 0 ? own_ns : 0);
}

static inline uint64_t waits_sum(struct waits waits)
{
	return waits.blocked_ns + waits.runnable_ns;
}

static inline void waits_add(struct waits *sum, struct waits more)
{
	sum->blocked_ns += more.blocked_ns;
	sum->runnable_ns += more.runnable_ns;
}

/* What its shown children do not account for. */
static inline struct waits call_own_waits(const struct call *call)
{
	return (struct waits){ call->waits.blocked_ns - call->child_waits.blocked_ns,
			       call->waits.runnable_ns - call->child_waits.runnable_ns };
}
