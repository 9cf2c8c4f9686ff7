/* What probes must copy for a call to be spelled. */
#pragma once

#include "tracer/syscall/table.h"

/* `registers` hold its arguments, and `end` is the recipe at its end. */
void reads_plan(GArray *recipe, struct recipes *recipes, const struct syscall_row *row,
		const uint8_t registers[SYSCALL_ARGS], uint32_t max_string, uint32_t end);
/* For one value, of a kind that has a size. */
void reads_copy(GArray *recipe, const struct kind *kind, struct origin from, uint32_t max_string);
