/*
 * How the core calls features without knowing any of them. A feature is a struct that starts with
 * a struct feature. Every hook but `free` may be NULL, and all run on the tracer's main thread
 * unless they say otherwise. A feature changes a run only through tracer/state/requests.h.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define FEATURES_MAX 16
#define SYSCALL_NO_RESULT INT64_MIN /* of one whose end has no probe */

/* The layers that own these lie above this one, since each of them calls hooks. */
struct address_space;
struct cpu_sample;
struct frame_rule;
struct function;
struct marker;
struct module;
struct plan_request;
struct record;
struct regs;
struct routine;
struct run;
struct sink;
struct site_hit;
struct stack_frame;
struct stats;
struct thread;

struct feature {
	unsigned slot; /* its place in the list, set by features_add() */
	void (*free)(struct feature *feature);

	/* Planning. `ctrace list` calls these too, with no run. */

	/* True if a mapped file is the feature's business, and is not to be read as ELF. */
	bool (*claim_file)(struct feature *feature, const char *path);
	/* May change a new module's role, before its functions are selected. */
	void (*classify_module)(struct feature *feature, struct module *module);
	/* After selection, and before any plan. Markers are added here. */
	void (*on_module)(struct feature *feature, struct module *module);
	/* Adds to what a function's probes capture. Several threads may call it at once. */
	void (*adjust_plan)(struct feature *feature, struct routine *routine,
			    struct plan_request *request);
	/* Adds what it has planted to the counts, and omissions for what it could not. */
	void (*count)(struct feature *feature, struct stats *stats);
	/* Appends a struct listing for each thing of its own that can be traced. */
	void (*list)(struct feature *feature, GArray *listings);
	/* Appends each name of its own that a mistaken pattern may have meant. The array frees it.
	 */
	void (*list_names)(struct feature *feature, GPtrArray *names);
	/* Appends a sentence, which the array frees, for each name that matched nothing. */
	void (*warn)(struct feature *feature, GPtrArray *warnings);

	/* Events. An ordinary entry or return calls none of these. */

	/* Returns a sink of its own to put in front of `next`. */
	struct sink *(*wrap_sink)(struct feature *feature, struct sink *next);
	/* For a hooked routine's sites, or all of them under request_every_site(); before pairing.
	 */
	void (*on_site)(struct feature *feature, struct thread *thread, const struct site_hit *hit);
	/* For the markers that the feature has added. The thread's time has been stamped. */
	void (*on_marker)(struct feature *feature, struct thread *thread,
			  const struct marker *marker, uint64_t sp);
	/*
	 * Under WATCH_CALLS, around each system call. A result may also come with no call before
	 * it, or come twice.
	 */
	void (*on_syscall)(struct feature *feature, struct thread *thread, uint64_t number,
			   uint64_t sp);
	void (*on_result)(struct feature *feature, struct thread *thread, int64_t result,
			  uint64_t sp);
	/* The system call that an attach has found the thread in, once its open calls are known. */
	void (*on_open_syscall)(struct feature *feature, struct thread *thread, uint64_t number,
				const struct regs *regs);
	/* Before each event of a task that has waits. This hook slows the drain. */
	void (*on_time)(struct feature *feature, struct thread *thread, uint64_t now_ns);
	/* What each record or breakpoint cost. `routine` may be NULL. This hook slows the drain. */
	void (*on_cost)(struct feature *feature, struct thread *thread, struct routine *routine,
			uint64_t cost_ns);
	/* A sample of the program's own code. The registers are as they would be with no stubs. */
	void (*on_sample)(struct feature *feature, struct thread *thread,
			  const struct cpu_sample *sample);
	/* How to unwind the code at `pc`, which is in no file; NULL if it does not know the code.
	 */
	const struct frame_rule *(*find_code)(struct feature *feature, struct address_space *space,
					      uint64_t pc);
	/* Names such code in a stack, if it knows it. */
	void (*name_code)(struct feature *feature, struct address_space *space, uint64_t pc,
			  struct stack_frame *frame);
	/* The method that such code is, or stands for; NULL unless that is known and selected. */
	const struct function *(*find_method)(struct feature *feature, struct address_space *space,
					      uint64_t pc);

	/* Control. A thread that one of these is given is stopped. */

	/* True if it takes the record of a probe that ctrace fires on the thread's behalf. */
	bool (*claim_record)(struct feature *feature, struct thread *thread,
			     const struct record *record, const struct regs *regs);
	/* The thread is back at the entry whose probe has just fired, and will fire it again. */
	void (*on_retry)(struct feature *feature, struct thread *thread, const struct regs *regs);
	/* Once for each thread that is found running, or is the first. Not for those that it
	 * starts. */
	void (*on_adopt)(struct feature *feature, struct thread *thread);
	/* It has been interrupted, or is new. */
	void (*on_pause)(struct feature *feature, struct thread *thread, const struct regs *regs);
	/* A module may be about to go. The other threads are running. */
	void (*before_unload)(struct feature *feature, struct address_space *space);
	void (*on_modules_changed)(struct feature *feature, struct thread *thread);
	/* Under WATCH_CLOSE: the watched descriptor may be among these, which are about to go. */
	void (*before_close)(struct feature *feature, struct thread *thread, uint32_t first,
			     uint32_t last);
	/* After a watched system call that the core itself has no use for. */
	void (*after_syscall)(struct feature *feature, struct thread *thread, long number);
	/* True if the breakpoint is the feature's. The thread then runs that address again. */
	bool (*claim_breakpoint)(struct feature *feature, struct thread *thread, uint64_t addr);
	/* All threads are held, and patches are about to be changed, or removed if it is leaving.
	 */
	void (*before_patching)(struct feature *feature, struct address_space *space);
	/* It is about to exit, and its memory is still there. */
	void (*on_exiting)(struct feature *feature, struct thread *thread);
	void (*on_fork)(struct feature *feature, struct address_space *parent,
			struct address_space *child);
	/* These two let it free what its state points to. The core frees the state itself. */
	void (*on_thread_end)(struct feature *feature, struct thread *thread);
	void (*on_space_end)(struct feature *feature, struct address_space *space);

	/* The run. */

	void (*start)(struct feature *feature, struct run *run);
	/* Every ring has been drained since the last call. */
	void (*after_drain)(struct feature *feature, struct run *run);
	/* About 20 times a second. */
	void (*tick)(struct feature *feature, struct run *run, uint64_t now_ns);
	/* At the end, for its last events and its omissions. */
	void (*report)(struct feature *feature, struct run *run);
};

/* Hooks are called in the order of this list. All zeroes is an empty one. */
struct features {
	struct feature *all[FEATURES_MAX + 1]; /* ends with NULL */
};

/* Takes over the feature. */
void features_add(struct features *features, struct feature *feature);
void features_clear(struct features *features);

#define FEATURES_WITH(each, features, hook) \
	for (struct feature *const *each##_at = (features)->all, *(each); ((each) = *each##_at); \
	     each##_at++) \
		if ((each)->hook)

#define FEATURES_CALL(features, hook, ...) \
	do { \
		FEATURES_WITH(called, features, hook) \
			called->hook(called, __VA_ARGS__); \
	} while (0)

/* Calls the hook until one returns true, and is true if one has. */
#define FEATURES_ASK(features, hook, ...) \
	({ \
		bool answer = false; \
		FEATURES_WITH(asked, features, hook) \
			answer = answer || asked->hook(asked, __VA_ARGS__); \
		answer; \
	})

/* The same for a hook that returns a pointer: the first that is not NULL. */
#define FEATURES_FIND(features, hook, ...) \
	({ \
		const void *found = NULL; \
		FEATURES_WITH(asked, features, hook) \
			found = found ?: asked->hook(asked, __VA_ARGS__); \
		found; \
	})

/* Each feature's private state in a thread or an address space. */
struct feature_states {
	void *slots[FEATURES_MAX];
};

void feature_states_clear(struct feature_states *states);

static inline void *feature_state(const struct feature *feature, struct feature_states *states,
				  size_t size)
{
	if (!states->slots[feature->slot])
		states->slots[feature->slot] = g_malloc0(size);
	return states->slots[feature->slot];
}

/* The feature's state in a thread or an address space. It starts as zeroes. */
#define FEATURE_STATE(feature, owner, type) \
	((type *)feature_state(feature, &(owner)->feature_states, sizeof(type)))
