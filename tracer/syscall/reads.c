#include "tracer/syscall/reads.h"

#include "tracer/syscall/table.h"

_Static_assert(TABLE_CALLS == READ_CALLS, "each call has a row");

static void plan_side(const struct syscall_row *row, bool is_after, uint32_t max_string,
		      uint32_t reads[READS_A_SIDE])
{
	unsigned count = 0;

	for (unsigned i = 0; i < row->count; i++) {
		const struct copy *copies = row->parameters[i].kind->copies;

		if (row->parameters[i].is_output != is_after)
			continue;
		for (unsigned j = 0; j < KINDS_MOST_COPIES && copies[j].size; j++) {
			uint32_t size = copies[j].size == COPY_STRING ? max_string : copies[j].size;

			if (size > READ_MOST || count == READS_A_SIDE) {
				memset(reads, 0, READS_A_SIDE * sizeof(*reads));
				*reads = 1U << READ_STOPS_BIT;
				return;
			}
			reads[count++] = size | (j ? READ_FROM_LAST : i) << 16 |
					 (uint32_t)copies[j].pointer_at << 24;
		}
	}
}

void reads_plan(uint64_t number, uint32_t max_string, uint32_t reads[READS])
{
	memset(reads, 0, READS * sizeof(*reads));
	for (size_t side = 0; side < 2 && max_string; side++)
		plan_side(table_row(number), side, max_string, reads + side * READS_A_SIDE);
}
