/* Where a trace goes. Every view is a sink, and none knows what feeds it. */
#pragma once

#include <glib.h>

#include "tracer/trace/call.h"

enum notice_kind {
	NOTICE_FORK,
	NOTICE_EXEC,
	NOTICE_SIGNAL,
	NOTICE_EXIT, /* of a process */
};

struct stack_frame {
	const char *function;
	const char *module;
	const char *file; /* or NULL */
	uint32_t line;
	bool is_inlined;
	bool has_il_offset;
	uint32_t il_offset;
};

struct notice {
	enum notice_kind kind;
	uint64_t ts_ns;
	int child_pid; /* fork */
	const char *path; /* exec */
	int signal; /* signal; exit, where 0 means that `status` applies */
	int status;
	const struct stack_frame *stack; /* exit by a signal: innermost first */
	size_t stack_len;
};

/* A stack that allocates, from its innermost function. It lives until the trace ends. */
struct heap_site {
	const struct function *function;
	const struct heap_site *caller;
	uint32_t index; /* dense from 0 */
	uint32_t line; /* of the call that the function is making */
	const char *file; /* NULL unless source lines were asked for, and found */
};

enum heap_kind {
	HEAP_ALLOCATE,
	HEAP_FREE,
	HEAP_END, /* of an address space, by exit, exec or detach */
	HEAP_MAP, /* these two are of anonymous memory that no allocator asked for */
	HEAP_UNMAP,
	HEAP_SCAN, /* for pointers. Its size is the time that it took. */
	HEAP_UNREACHABLE, /* a block to which it found none */
};

/* In place of the size of a free. */
enum block_life {
	LIFE_UNKNOWN,
	LIFE_LONGER,
	LIFE_TEMPORARY, /* its thread has allocated nothing since */
};

struct heap_event {
	enum heap_kind kind;
	uint32_t space;
	uint64_t ts_ns;
	uint64_t addr;
	uint64_t size;
	const struct heap_site *site; /* may be NULL */
};

#define SAMPLE_MAX_DEPTH 8192

struct sampled_frame {
	const struct function *function;
	bool has_hidden_caller; /* the frame before it did not call it directly */
};

/* The CPU time that was sampled in one stack. */
struct sample {
	const struct sampled_frame *frames; /* outermost first; there is at least one */
	uint32_t depth;
	uint32_t line; /* that the innermost was running */
	const char *file; /* NULL unless source lines were asked for, and found */
	uint64_t count;
	uint64_t ns;
};

/* What is known of one function once the run is over. */
struct tally {
	const struct function *function;
	uint64_t iterations; /* of all its loops */
	const char *file; /* these three are of the loop that ran most, and may be NULL or 0 */
	uint32_t line;
	const char *inlined; /* the user's inlined functions that it is in, joined by ; */
};

/* What a trace holds beside calls. */
enum counted {
	COUNTED_SYSCALLS = 1,
	COUNTED_ALLOCATIONS = 2,
	COUNTED_LOOPS = 4,
	COUNTED_WORK = 7,
	COUNTED_FUNCTIONS = 8, /* each has a tally, even if it never ran */
};

struct stats {
	uint64_t functions; /* selected and traced */
	uint64_t skipped; /* selected, but not traced */
	uint64_t jump_sites;
	uint64_t trap_sites;
	uint64_t calls;
	uint64_t trap_hits;
	uint64_t lost;
	uint64_t partial; /* processes, files and functions whose calls went uncounted for a time */
	uint64_t heap_gaps; /* allocators, files and programs whose allocations were not seen */
	uint64_t pause_ns;
	uint64_t busy_ns; /* the threads' CPU time, and their waits for ctrace */
	uint64_t probes_ns; /* the part of that which went on probes */
	uint64_t stalls_ns; /* and on those waits */
	uint64_t sample_hz; /* 0 unless the trace is a sampled profile */
	uint64_t samples;
	uint64_t root_ns; /* what the outermost calls took */
	uint64_t overhead_ns; /* what has been taken out of that */
	uint64_t counted; /* a set of enum counted */
	uint64_t missed_loops;
	char compilers[64]; /* those that built the programs, as "clang14+gcc12", if work is counted
			     */
	const GPtrArray *omissions; /* a sentence for each kind of thing that was left out */
};

struct burst;

/*
 * Calls nest within one stack. A task that runs coroutines moves between stacks, so its calls need
 * not close in order, and may close in another task. Pointers are good only until the hook returns.
 */
struct sink {
	/* These two may be NULL. `parent` is NULL for a root. */
	void (*enter)(struct sink *sink, struct task *task, struct call *call,
		      const struct call *parent);
	void (*leave)(struct sink *sink, struct task *task, const struct call *call,
		      uint64_t end_ns, enum how how);
	/* May be NULL. Does the work of those two for many calls, faster; see pair/burst.h. */
	void (*burst)(struct sink *sink, struct burst *burst);
	void (*notice)(struct sink *sink, struct task *task, const struct notice *notice);
	/* May be NULL. The events come in order of time, and apart from the calls. */
	void (*heap)(struct sink *sink, const struct heap_event *event);
	/*
	 * A sampled profile has these two in place of calls, just before each task's end. Either
	 * may be NULL, but a sink with no `sample` cannot take such a profile. `caller` may be
	 * NULL.
	 */
	void (*count)(struct sink *sink, struct task *task, const struct function *caller,
		      const struct function *callee, uint64_t calls);
	void (*sample)(struct sink *sink, struct task *task, const struct sample *sample);
	/* May be NULL. It comes after the last task has ended. */
	void (*tally)(struct sink *sink, const struct tally *tally);
	/* May be NULL. The goroutine in one slot, which may be 0, has started that in another. */
	void (*spawn)(struct sink *sink, uint32_t parent, uint32_t child);
	/* Nothing more comes from this task. Every task ends before the trace does. */
	void (*task_end)(struct sink *sink, struct task *task);
	/* Called about 20 times a second while live. False means that the output is gone. */
	bool (*tick)(struct sink *sink, uint64_t now_ns);
	void (*finish)(struct sink *sink, const struct stats *stats);
	void (*free)(struct sink *sink);
	/*
	 * The sink never reads call->recursive, which takes time to compute. This must be set if
	 * `leave` is NULL.
	 */
	bool ignores_recursion;
};

/* Does nothing, and has no finish or free. A sink starts as a copy of it. */
extern const struct sink sink_idle;
