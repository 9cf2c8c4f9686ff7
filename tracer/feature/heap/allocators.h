/* The functions that hand out memory and take it back, known by their symbols. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum allocator_kind {
	/* These hand out a block. */
	RETURNS_BLOCK,
	STORES_BLOCK, /* through its first argument, and returns 0 */
	RETURNS_SIZE, /* of the old block, which it has tried to resize in place */
	UNREADABLE, /* a compiler's clone of an allocator, whose arguments may have moved */
	/* These do not. */
	ALLOCATES_FOR_ITSELF, /* what it takes is the allocator's own, and not the program's */
	FREES,
	FREES_WHOLESALE,
	STARTS_THROW, /* it is no allocator, but shows that one that is running has failed */
	ENDS_PROGRAM, /* nor is this. What the stack holds at its entry is still in use. */
	/* These are for mappings.c. */
	MAPS,
	REMAPS,
	UNMAPS,
};

struct own_allocator;

/* Arguments are numbered from 1, and 0 is none. */
struct allocator {
	const char *glob;
	enum allocator_kind kind;
	uint8_t size; /* the argument that gives it, or that limits the length of `string` */
	uint8_t count; /* multiplies the size */
	uint8_t old_block;
	uint8_t string; /* the block is a copy of it */
	bool frees_on_failure;
	const struct own_allocator
		*own; /* if it is set, that gives the one value which is needed */
};

/* NULL if it is none. */
const struct allocator *allocators_find(const char *symbol);
/* Whether an allocator may jump to it through an IFUNC, so that it returns the block. */
bool allocators_may_end_in(const char *symbol);
/* Whether it is one of C's or C++'s functions that allocate nothing, short of a crash. */
bool allocators_is_never_reached_from(const char *symbol);

/* The arguments that must be read: bit 1 stands for the first. */
static inline unsigned allocators_arguments(const struct allocator *allocator)
{
	if (allocator->kind >= MAPS)
		return 0x1e;
	return (1U << allocator->size | 1U << allocator->count | 1U << allocator->old_block |
		1U << allocator->string | 1U << (allocator->kind == STORES_BLOCK)) &
	       ~1U;
}

/* `allocator` may be NULL. */
static inline bool allocators_hands_out(const struct allocator *allocator)
{
	return allocator && allocator->kind <= UNREADABLE;
}
