/* The memory that injected code shares with ctrace. Assembly includes this file too. */
#pragma once

/* The control page is private to the target, and a fork wipes it to MODE_OFF. */
#define CONTROL_MODE 0
#define CONTROL_MAY_SLEEP 4
#define CONTROL_OWNER 8
#define CONTROL_CLOCK 16
#define CONTROL_MAY_TRAP 20
#define CONTROL_WATCHED_FD 24
#define CONTROL_IGNORES_NAMES 28

#define WATCH_NO_FD (-1)
#define WATCH_ANY_FD (-2)

#define MODE_OFF 0
#define MODE_RING 1
/* Rings are unusable: each probe stops the thread instead. Only MODE_RING has a low byte. */
#define MODE_TRAP 0x100

/* With no clock, the record of a register's value still has the counter, to order allocations. */
#define CLOCK_BY_NOTHING 0
#define CLOCK_BY_COUNTER 1
#define CLOCK_BY_KERNEL 2 /* a system call */

/* What the thread writes and what ctrace writes are on separate cache lines. */
#define RING_HEAD 0
#define RING_MASK 8
#define RING_DATA 16
#define RING_HIGH_TICKS 24
#define RING_HIGH_SP 28
#define RING_TRAP_BLOCKED 32
#define RING_BUCKET_MASK 36
#define RING_HIGH_VALUE 40
#define RING_COUNTS_CALLS 44
#define RING_SEEN_KEY 48
#define RING_COUNTS_USED 56
#define RING_COUNTS_END 60
#define RING_LIMIT 64
#define RING_WAITING 72
#define RING_STOP_REQUEST 76
#define RING_KEY 80
#define RING_NEXT 88
#define RING_TID 96
#define RING_NEXT_BY_KEY 104
#define RING_STACK 112 /* its start, and then its size */
#define RING_NEXT_BY_STACK 128
#define RING_SELF 136
#define RING_OUT_POINTER 144
#define RING_GATE 152
#define RING_DEFERRED_TOP 160
#define RING_LONGEST_COPY 164
#define RING_LOCAL 168 /* two struct iovec */
#define RING_REMOTE 184
#define RING_COPIES 200 /* where the words are, and then the latest copy at each depth, or 0 */
#define RING_WORDS 256
/* The rest of the header's page holds registers that a system call would destroy. */
#define RING_SAVE_AREA 576
#define RING_HEADER_SIZE 4096

/*
 * Where calls or loops are counted, a ring has a cache of recent counts, the 32-bit
 * buckets of a hash table, and the counts in the order of their first use. A link is an offset from
 * the header, and 0 ends a chain. A slot of the cache is found by a site's hash and a return
 * address.
 */
#define RING_CACHE (RING_DEFERRED + RING_DEFERRED_BYTES)
#define RING_CACHE_BITS 14
#define RING_BUCKETS (RING_CACHE + (8 << RING_CACHE_BITS) + 4096)
#define COUNT_CALLS 0
#define COUNT_VALUE 8
#define COUNT_RETURN 16
#define COUNT_SITE 24
#define COUNT_NEXT 28
#define COUNT_SIZE 32
#define COUNT_MULTIPLIER 0x61c88647

/* In the word after the one that shows whether ctrace lives, a thread that must wait wakes it. */
#define OWNER_BELL 4
#define BELL_RUNG 1

/*
 * Where no register is free to point to a ring, stubs look it up in a directory. Its first word
 * shows whether ctrace is alive, and these offsets follow.
 */
#define DIRECTORY_MISSES 8
#define DIRECTORY_FEATURES 12 /* of the processor */
#define DIRECTORY_BY_STACK 64 /* a chain of rings whose threads are on their signal stacks */
#define DIRECTORY_BY_TID 0x4000 /* chains of rings */
#define DIRECTORY_TID_BITS 11
#define DIRECTORY_BY_KEY 0x8000 /* chains too, by the key times the multiplier */
#define DIRECTORY_KEY_BITS 12
#define DIRECTORY_MULTIPLIER 0x9e3779b97f4a7c15
#define DIRECTORY_SIZE 0x10000

/*
 * What a probe costs is mostly the cache lines that pass between two cores, so a ring's slot has
 * only the low halves of a record. The header has the high halves that were last sent; while they
 * are being changed, the stack pointer's is -1.
 */
#define SLOT_TICKS 0
#define SLOT_SITE 4
#define SLOT_SP 8
#define SLOT_VALUE 12
#define SLOT_SIZE 16
#define SLOT_SPARE_BYTES (2 * SLOT_SIZE) /* past a ring's limit, for a record's end and a stall */
/* In place of a site's id: the thread starts to wait. SLOT_SP has the rest of its ticks. */
#define RECORD_STALL 7
/* Likewise: the slot has the high halves of the records that follow. */
#define RECORD_HIGHS 15
/* Likewise: a system call is about to be made, and has been. The values are its number and result.
 */
#define RECORD_SYSCALL 23
#define RECORD_RESULT 31
/* Likewise: SLOT_VALUE bytes follow, from the address whose halves are in SLOT_TICKS and SLOT_SP.
 */
#define RECORD_BYTES 39

/* Likewise: as RECORD_SYSCALL, where there was no room for the probe of its result. */
#define RECORD_LONE_SYSCALL 47

/* Alone on a site's id: the thread stops, so that ctrace can look at it, and writes no record. */
#define STOP_FLAG (-0x7fffffff - 1)
/* These bits may go with it. With any of them, the thread does not stop for that. */
#define ID_VALUE_BIT 30
#define ID_GATED_BIT 29 /* nothing is done while the gate is closed */
#define ID_RECIPE_BIT 28 /* the thread's recipe is followed first */
#define ID_OPENS_BIT 27 /* with the gate's bit: the site opens it */
#define ID_LOOP_BIT \
	27 /* on the id of an entry, with no flag: the site is a loop of that function */
#define ID_SITE_MASK 0x7ffffff
/* Plus a word's number: the value is for the site that comes next. Registers are also recorded. */
#define VALUE_ID (-0x40000000)
/* VALUE_OUT_POINTER saves a pointer. VALUE_STORED records its target, if the result is 0. */
#define VALUE_OUT_POINTER 30
#define VALUE_STORED 31
#define WORD_RECIPE 32 /* the step that comes next, or 0 */
#define WORD_SP 33
#define WORD_KEPT 34 /* by the step that deferred this recipe */
#define WORD_ERRNO 35 /* ctrace sets these two addresses at a stop */
#define WORD_STACK_END 36
#define WORD_ZERO 37
#define WORDS 40

/*
 * The gate is 0 while it is closed. The entry of a focus sets it to the stack pointer, and the
 * return there closes it. After a change of stack it stays open, until ctrace sets it right.
 */
#define GATE_STUCK (-1)
#define GATE_NEAR 0x10000 /* a jump up the stack by less than this is no change of stack */

/*
 * A recipe says what memory a site copies into the ring. It is known by its offset among the steps,
 * which follow the directory. Each step first takes a word from the copy at its depth.
 */
#define RECIPES_AT DIRECTORY_SIZE
#define STEP_KIND 0
#define STEP_DEPTH 1
#define STEP_OFFSET 2
#define STEP_SIZE 4
#define STEP_NUMBER 8
#define STEP_BYTES 12
#define STEP_DEPTHS 6
#define DO_COPY 0 /* `size` bytes, from `number` past the word, as the copy at the next depth */
#define DO_JUMP 1 /* to the step at `size`; 0 ends the recipe */
#define DO_DEFER \
	2 /* keeps the word, and the recipe `size`, for `number` past this stack pointer \
	   */
#define DO_RESUME 3 /* follows a recipe that was deferred to there, which then comes back here */
#define DO_SKIP 4 /* `size` bytes of steps, if the word's low half is `number` */
#define DO_CHOOSE 5 /* skips as many steps as the word says, and at most `size` */
#define DO_STACK 6 /* copies the probe's frame, and the stack up to the word */
#define DO_STOP 7
#define LOWEST_COPY 4096 /* no address is lower */

/* Where there are recipes, a stack of deferred ones follows the header. It wraps around. */
#define RING_DEFERRED RING_HEADER_SIZE
#define RING_DEFERRED_BYTES 0x4000
#define DEFERRED_SP 0 /* its low half */
#define DEFERRED_RECIPE 4
#define DEFERRED_WORD 8
#define DEFERRED_SIZE 16

/* In place of a site's id: the probe is a watch, and its value is a set of the bits below. */
#define WATCH_ID (-1)
#define WATCH_HAZARDS 1 /* whatever would break a probe */
#define WATCH_SIGTRAP 2
#define WATCH_MAP 4
#define WATCH_UNMAP 8
#define WATCH_EXEC 16
#define WATCH_RING_REGISTER 32
#define WATCH_WRITE 64 /* these two are of the watched descriptor */
#define WATCH_CLOSE 128
/* These only say what a plan is to have: records of all system calls, and their arguments. */
#define WATCH_CALLS 256
#define WATCH_ARGUMENTS 512

#ifndef __ASSEMBLER__
#include <stddef.h>
#include <stdint.h>

struct control {
	uint32_t mode;
	uint32_t may_sleep; /* a stub may make a system call while it waits */
	uint64_t owner; /* address of the robust futex that shows whether ctrace lives */
	uint32_t clock;
	uint32_t may_trap; /* stop at a site by a breakpoint, not by a stop request */
	int32_t watched_fd;
	uint32_t ignores_names;
};

struct ring_header {
	uint64_t head; /* bytes ever written */
	uint64_t mask;
	uint64_t data;
	uint32_t high_ticks;
	uint32_t high_sp;
	uint32_t trap_blocked;
	uint32_t bucket_mask; /* in bytes; 0 if there is no table of counts */
	uint32_t high_value;
	uint32_t counts_calls; /* and does not record them */
	uint64_t seen_key; /* the thread's key, when the ring had to be found by tid */
	uint32_t counts_used; /* these two are offsets from the header */
	uint32_t counts_end;
	_Alignas(64) uint64_t limit; /* a probe waits while the head is not below this */
	uint32_t waiting;
	int32_t stop_request; /* the thread waits until ctrace clears it */
	uint64_t key;
	uint64_t next;
	int32_t tid;
	uint64_t next_by_key;
	uint64_t stack_start;
	uint64_t stack_size;
	uint64_t next_by_stack;
	uint64_t self;
	uint64_t out_pointer;
	uint64_t gate;
	uint32_t deferred_top;
	uint32_t longest_copy; /* a copy does not wrap, but runs on past the ring's end */
	uint64_t vectors[4];
	uint64_t copies[STEP_DEPTHS + 1];
	uint64_t words[WORDS];
};

struct recipe_step {
	uint8_t kind;
	uint8_t depth;
	uint16_t offset;
	uint32_t size;
	int32_t number;
};

struct deferred {
	uint32_t sp;
	uint32_t recipe;
	uint64_t word;
};

struct ring_slot {
	uint32_t ticks;
	int32_t site;
	uint32_t sp;
	uint32_t value;
};

struct record {
	uint64_t ticks;
	uint64_t site;
	uint64_t sp;
	uint64_t value;
};

/* How often a site was hit with one value, in a call that had one return address. */
struct count {
	uint64_t calls;
	uint64_t value;
	uint64_t return_address; /* only at a tail call; at an entry, the value is that */
	uint32_t site;
	uint32_t next;
};

_Static_assert(offsetof(struct control, clock) == CONTROL_CLOCK, "layout");
_Static_assert(offsetof(struct ring_header, trap_blocked) == RING_TRAP_BLOCKED, "layout");
_Static_assert(offsetof(struct ring_header, stop_request) == RING_STOP_REQUEST, "layout");
_Static_assert(offsetof(struct ring_header, tid) == RING_TID, "layout");
_Static_assert(offsetof(struct ring_header, next_by_stack) == RING_NEXT_BY_STACK, "layout");
_Static_assert(sizeof(struct ring_header) == RING_SAVE_AREA, "layout");
_Static_assert(offsetof(struct ring_header, counts_end) == RING_COUNTS_END, "layout");
_Static_assert(sizeof(struct count) == COUNT_SIZE, "layout");
_Static_assert(offsetof(struct ring_header, high_value) == RING_HIGH_VALUE, "layout");
_Static_assert(offsetof(struct ring_header, out_pointer) == RING_OUT_POINTER, "layout");
_Static_assert(offsetof(struct ring_header, words) == RING_WORDS, "layout");
_Static_assert(sizeof(struct recipe_step) == STEP_BYTES, "layout");
_Static_assert(sizeof(struct ring_slot) == SLOT_SIZE, "layout");

static inline struct record slot_highs(const volatile struct ring_slot *slot)
{
	return (struct record){ .ticks = (uint64_t)slot->ticks << 32,
				.sp = (uint64_t)slot->sp << 32,
				.value = (uint64_t)slot->value << 32 };
}

static inline struct record slot_record(const volatile struct ring_slot *slot,
					const struct record *highs)
{
	int32_t site = slot->site;
	uint32_t sp = slot->sp;

	return (struct record){ (site == RECORD_STALL ? (uint64_t)sp << 32 : highs->ticks) |
					slot->ticks,
				site, highs->sp | sp, highs->value | slot->value };
}
#endif
