/* Turns one thread's records, which are untrusted, into events for the pairing. */
#pragma once

#include "disasm/site.h"
#include "tracer/state/thread.h"

/*
 * Takes the ring's records that start before `part_end`, and returns 0. It stops short at one that
 * needs order and came after `last_ticks`, and then returns that record's ticks.
 */
uint64_t records_take(struct thread *thread, uint64_t part_end, uint64_t end, uint64_t last_ticks);
/* For a probe that ctrace fires on a stopped thread's behalf. */
void records_take_fired(struct thread *thread, struct record record, const struct regs *regs);
/* How to treat an entry to `routine` that will return to `return_address`. */
enum entry_kind records_entry_kind(const struct loaded_modules *modules,
				   const struct routine *routine, uint64_t return_address);

/* Stacks, descriptors and locks pass from one thread to another. */
static inline bool records_need_order(struct record record)
{
	enum site_kind kind = site_kind_of(record.site);

	return record.site == RECORD_SYSCALL || record.site == RECORD_RESULT ||
	       ((kind == SITE_LAND || kind == SITE_SWITCH) &&
		site_number_of(record.site) < SITE_MAX_FUNCTIONS);
}
