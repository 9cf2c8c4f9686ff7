/* The functions that hand out memory and take it back, known by their symbols. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Arguments are numbered from 1, and 0 is none. */
struct allocator {
	const char *glob;
	uint8_t argument_count;
	uint8_t size; /* the argument that gives it; 0 if it only frees */
	uint8_t count; /* multiplies the size */
	uint8_t old_block;
	bool has_out_pointer; /* the new block is stored through the first argument, and 0 returned
			       */
};

/* NULL if it is none. */
const struct allocator *allocators_find(const char *symbol);
