/*
 * Pairs a run of ordinary records in one tight loop, on small frames of its own. It is inline so
 * that a sink can have a copy with its own work compiled in. It stops at any record that needs
 * more, which is then for pairing.h, and puts the calls that are still open on the real stack.
 */
#pragma once

#include "disasm/shared.h"
#include "disasm/site.h"
#include "tracer/trace/pair/pairing.h"

#define BURST_DEPTH 128
#define BURST_KNOWN_BITS 8
#define BURST_RATE_BITS 32
#define BURST_PREFETCH 1024 /* another core wrote the records, and the hardware looks less far */

/* What a routine's entries and returns need. */
enum burst_way {
	BURST_SLOW, /* the source wants to see them */
	BURST_UNSHOWN, /* only its returns have probes */
	BURST_RUNTIME, /* shown only where the program calls it */
	BURST_SELECTED,
};

struct burst_routine {
	const struct function *function;
	uint32_t index; /* the function's */
	enum burst_way way; /* set last, since other threads may be reading */
};

/* What the source has found out about an address. */
enum burst_fact {
	BURST_IN_PROGRAM = 1,
	BURST_IN_RUNTIME,
	BURST_SHOWS_EXITS,
};

struct burst_moment {
	uint64_t ticks;
	uint64_t overhead_ns; /* the task's, with this probe */
};

struct burst_frame {
	struct burst_moment start;
	uint64_t sp;
	uint64_t return_address;
	const struct burst_routine *routine;
	uint64_t child_ns;
	uintptr_t view; /* becomes the call's */
};

struct burst {
	const volatile struct ring_slot
		*at; /* a record's; the target can write to these at any time */
	const volatile struct ring_slot *end;
	struct record highs;
	struct pairing *pairing;
	struct calls *calls; /* in place of the pairing's */
	const struct burst_routine *routines; /* by the number in a site's id */
	uint64_t routine_count;
	uint64_t probe_ns; /* not 0 if the records have times */
	uint64_t now_ticks; /* these two are one moment, after the last record */
	uint64_t now_ns;
	uint64_t rate; /* nanoseconds a tick, in fixed point; 0 if the records have no times */
	uint64_t known[1 << BURST_KNOWN_BITS];

	struct burst_moment latest; /* burst_begin() and burst_run() set the rest */
	uint64_t overhead_mask; /* 0 if that is to stay in the durations */
	uint64_t root_overhead_ns;
	uint64_t closed; /* a count of calls */
	const struct burst_frame *last; /* that may be used */
	struct burst_frame frames[BURST_DEPTH]; /* the first stands for the top of the real stack */
};

struct burst_times {
	uint64_t duration_ns;
	uint64_t overhead_ns;
};

/* In place of a sink's `enter` and `leave`, for calls that are all shown. */
struct burst_hooks {
	/* False if the entry must go the slow way. The frame before this one is its parent's. */
	bool (*open)(void *context, struct burst_frame *frame);
	void (*close)(void *context, struct burst_frame *frame, struct burst_moment end);
};

/* Whether every call that a burst opens now would be shown. Only then may a sink run one. */
bool burst_is_all_shown(const struct burst *burst);
void burst_begin(struct burst *burst);
/* Puts the frames up to `top` on the real stack. The sink has seen their entries. */
void burst_end(struct burst *burst, const struct burst_frame *top);
/* For any sink, by its ordinary hooks. */
void burst_pair_plainly(struct burst *burst);

static inline uint64_t burst_time_of(const struct burst *burst, uint64_t ticks)
{
	uint64_t age = burst->now_ticks - MIN(ticks, burst->now_ticks);

	return burst->now_ns - (uint64_t)((unsigned __int128)age * burst->rate >> BURST_RATE_BITS);
}

/* A sink's `close` hook calls this once. It counts the call, and adds it to its parent. */
static inline struct burst_times burst_settle(struct burst *burst, struct burst_frame *frame,
					      struct burst_moment end)
{
	int64_t ticks = (int64_t)(end.ticks - frame->start.ticks);
	int64_t elapsed_ns = (int64_t)((__int128)ticks * (int64_t)burst->rate >> BURST_RATE_BITS);
	struct burst_times times = { .overhead_ns = (end.overhead_ns - frame->start.overhead_ns) &
						    burst->overhead_mask };

	times.duration_ns =
		MAX((int64_t)(elapsed_ns - times.overhead_ns), (int64_t)frame->child_ns);
	frame[-1].child_ns += times.duration_ns;
	if (G_UNLIKELY(frame == burst->frames + 1))
		burst->root_overhead_ns += MIN(times.overhead_ns, (uint64_t)elapsed_ns);
	burst->closed++;
	return times;
}

/* In place of that, for a sink that wants no durations. */
static inline void burst_count(struct burst *burst, struct burst_frame *frame,
			       struct burst_moment end)
{
	if (G_UNLIKELY(frame == burst->frames + 1))
		burst_settle(burst, frame, end);
	else
		burst->closed++;
}

static inline uint64_t *burst_slot(struct burst *burst, uint64_t addr)
{
	return &burst->known[(uint32_t)addr * COUNT_MULTIPLIER >> (32 - BURST_KNOWN_BITS)];
}

static inline void burst_learn(struct burst *burst, uint64_t addr, enum burst_fact fact)
{
	*burst_slot(burst, addr) = addr * 4 + fact;
}

static inline bool burst_knows(struct burst *burst, uint64_t addr, enum burst_fact fact)
{
	return *burst_slot(burst, addr) == addr * 4 + fact;
}

enum burst_verdict {
	BURST_STOP,
	BURST_SKIP,
	BURST_TAKE,
};

/* For an entry to a runtime function, or one that is not under the top frame. */
static inline enum burst_verdict burst_judge_entry(struct burst *burst,
						   const struct burst_frame *top,
						   const struct burst_routine *routine, uint64_t sp,
						   uint64_t return_address)
{
	enum burst_way way = __atomic_load_n(&routine->way, __ATOMIC_ACQUIRE);

	if (way < BURST_RUNTIME)
		return BURST_STOP;
	if (top->sp > sp)
		return burst_knows(burst, return_address, BURST_IN_PROGRAM)   ? BURST_TAKE
		       : burst_knows(burst, return_address, BURST_IN_RUNTIME) ? BURST_SKIP
									      : BURST_STOP;
	/* A chain of tail calls needs bounding once a function is in it twice. */
	if (top->sp != sp || top->return_address != return_address)
		return BURST_STOP;
	for (const struct burst_frame *link = top; link->sp == sp; link--)
		if (link == burst->frames || link->routine->function == routine->function)
			return BURST_STOP;
	return way == BURST_RUNTIME && top->routine->way == BURST_RUNTIME ? BURST_SKIP : BURST_TAKE;
}

/* This and burst_return() give the new top frame, or NULL to stop at the record. */
G_ALWAYS_INLINE static inline struct burst_frame *
burst_enter(struct burst *burst, struct burst_frame *top, const volatile struct ring_slot *slot,
	    const struct burst_routine *routine, uint64_t overhead_ns, struct burst_hooks hooks,
	    void *context)
{
	uint64_t sp = burst->highs.sp | slot->sp, return_address = burst->highs.value | slot->value;

	if (G_UNLIKELY(top == burst->last))
		return NULL;
	if (G_UNLIKELY(__atomic_load_n(&routine->way, __ATOMIC_ACQUIRE) != BURST_SELECTED ||
		       top->sp <= sp)) {
		enum burst_verdict verdict =
			burst_judge_entry(burst, top, routine, sp, return_address);

		if (verdict != BURST_TAKE)
			return verdict == BURST_SKIP ? top : NULL;
	}
	top++;
	top->start = (struct burst_moment){ burst->highs.ticks | slot->ticks, overhead_ns };
	top->sp = sp;
	top->return_address = return_address;
	top->routine = routine;
	top->child_ns = 0;
	return hooks.open(context, top) ? top : NULL;
}

G_ALWAYS_INLINE static inline struct burst_frame *
burst_return(struct burst *burst, struct burst_frame *top, const volatile struct ring_slot *slot,
	     const struct burst_routine *routine, uint64_t overhead_ns, struct burst_hooks hooks,
	     void *context)
{
	uint64_t sp = burst->highs.sp | slot->sp;

	/* The return of a call that was not shown, or else of one whose stack has moved. */
	if (G_UNLIKELY(top->sp != sp))
		return top->sp > sp && top->return_address != (burst->highs.value | slot->value) &&
				       __atomic_load_n(&routine->way, __ATOMIC_RELAXED) !=
					       BURST_SLOW
			       ? top
			       : NULL;
	if (G_UNLIKELY(top == burst->frames))
		return NULL;
	do
		hooks.close(context, top,
			    (struct burst_moment){ burst->highs.ticks | slot->ticks, overhead_ns });
	while (G_UNLIKELY((--top)->sp == sp));
	return top;
}

/* Moves `at` on to the first record that it cannot take, and returns the top frame. */
G_ALWAYS_INLINE static inline struct burst_frame *burst_run(struct burst *burst,
							    struct burst_hooks hooks, void *context)
{
	const volatile struct ring_slot *at = burst->at, *end = burst->end;
	uint64_t overhead_ns = burst->latest.overhead_ns;
	struct burst_frame *top = burst->frames, *next;

	for (; at != end; at++) {
		uint32_t site = at->site;
		enum site_kind kind = site_kind_of(site);

		__builtin_prefetch((const char *)at + BURST_PREFETCH);
		if (G_UNLIKELY(site_number_of(site) >= burst->routine_count))
			break;
		const struct burst_routine *routine = &burst->routines[site_number_of(site)];
		uint64_t next_ns = overhead_ns + burst->probe_ns;

		if (kind == SITE_ENTRY) {
			next = burst_enter(burst, top, at, routine, next_ns, hooks, context);
		} else if (G_LIKELY(kind == SITE_RETURN)) {
			next = burst_return(burst, top, at, routine, next_ns, hooks, context);
		} else if (site == RECORD_HIGHS) {
			burst->highs = slot_highs(at);
			continue;
		} else {
			/* A jump to a function whose exits are probed needs nothing done. */
			next = kind <= SITE_IMPORT &&
					       burst_knows(burst, burst->highs.value | at->value,
							   BURST_SHOWS_EXITS)
				       ? top
				       : NULL;
		}
		if (G_UNLIKELY(!next))
			break;
		top = next;
		overhead_ns = next_ns;
	}
	burst->latest.overhead_ns = overhead_ns;
	if (at != burst->at && at[-1].site != RECORD_HIGHS)
		burst->latest.ticks = burst->highs.ticks | at[-1].ticks;
	burst->at = at;
	return top;
}
