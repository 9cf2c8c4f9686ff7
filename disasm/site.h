/* A site is an instruction with a probe. Its id says which function it is in, and of what kind. */
#pragma once

#include <stdint.h>

/*
 * In the order that they fire at one instruction. The comment gives each record's value. Where
 * calls are only counted, every direct tail call is a SITE_IMPORT, whose value is how far its
 * target lies from the function's start.
 */
enum site_kind {
	SITE_ENTRY, /* the return address */
	SITE_RETURN, /* the return address */
	SITE_TAIL, /* where the jump goes; 0 for a direct jump to no known function */
	SITE_IMPORT, /* what the GOT slot holds */
	SITE_LAND, /* the new stack pointer; the old stack is given up */
	SITE_SWITCH, /* the new stack pointer; the old one was saved */
	SITE_MARKER, /* none. It fires after an entry, and its id holds a marker's number. */
	/* These write no record. */
	SITE_SYSCALL,
	SITE_RING_REGISTER,
	SITE_SYSCALL_NEXT, /* fires after its instruction, so that the system call stays in place */
	/* These write the records of a system call. */
	SITE_CALL,
	SITE_CALL_NEXT,
	SITE_RESULT, /* at the instruction after it, before any other */
	SITE_LOOP, /* only counted; its value is how far it lies from the function's start */
};

#define SITE_BIT(kind) (1U << (kind))
#define SITE_KIND_BITS 3
#define SITE_MAX_FUNCTIONS (UINT32_C(1) << (27 - SITE_KIND_BITS))

static inline uint32_t site_id(uint32_t function_number, enum site_kind kind)
{
	return function_number << SITE_KIND_BITS | kind;
}

static inline enum site_kind site_kind_of(uint64_t id)
{
	return id % (1 << SITE_KIND_BITS);
}

static inline uint64_t site_number_of(uint64_t id)
{
	return id >> SITE_KIND_BITS;
}
