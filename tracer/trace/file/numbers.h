/* The numbers in a trace file's columns, which are unsigned LEB128. */
#pragma once

#include "tracer/trace/file/chunks.h"

#define NUMBERS_LONGEST 10

static inline bool get(struct span *column, uint64_t *number)
{
	*number = 0;
	for (unsigned shift = 0; shift < 64 && column->start < column->end; shift += 7) {
		uint8_t byte = *column->start++;

		*number |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80)
			return true;
	}
	return false;
}

static inline void put(struct span *column, uint64_t number)
{
	uint8_t *at = column->end;

	for (; number >= 0x80; number >>= 7)
		*at++ = number | 0x80;
	*at++ = number;
	column->end = at;
}
