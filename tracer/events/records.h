/* Turns one thread's records, which are untrusted, into events for the pairing. */
#pragma once

#include "disasm/site.h"
#include "tracer/state/thread.h"

/*
 * Takes the ring's records that start before `part_end`, and returns 0. It stops short at one that
 * needs order and came after `last_ticks`, and then returns that record's ticks.
 */
uint64_t records_take(struct thread *thread, uint64_t part_end, uint64_t end, uint64_t last_ticks);
/* These two are for a probe that ctrace fires on a stopped thread's behalf. */
uint64_t records_drop_flags(struct thread *thread, uint64_t id);
void records_take_fired(struct thread *thread, struct record record, const struct regs *regs);
/* How to treat an entry to `routine` that will return to `return_address`. */
enum entry_kind records_entry_kind(const struct loaded_modules *modules,
				   const struct routine *routine, uint64_t return_address);
/* What a call of the routine is shown as. NULL only for a runner of methods. */
const struct function *records_function(struct thread *thread, struct routine *routine,
					uint64_t return_address);

static inline bool records_is_syscall(struct record record)
{
	return record.site == RECORD_SYSCALL || record.site == RECORD_LONE_SYSCALL ||
	       record.site == RECORD_RESULT;
}

/* Stacks, descriptors, locks and spans pass from one thread to another. */
static inline bool records_need_order(const struct run *run, struct record record)
{
	unsigned kinds = SITE_BIT(SITE_LAND) | SITE_BIT(SITE_SWITCH);
	const GPtrArray *routines = run->catalog->routines;
	uint64_t number = site_number_of(record.site);

	if (number < routines->len && routines->pdata[number] &&
	    ((const struct routine *)routines->pdata[number])->is_ordered &&
	    run->prices.clock != CLOCK_BY_NOTHING)
		kinds |= SITE_BIT(SITE_RETURN);
	if (run->catalog->needs.ordered_entries)
		kinds |= SITE_BIT(SITE_ENTRY) | SITE_BIT(SITE_MARKER);
	return records_is_syscall(record) ||
	       (kinds & SITE_BIT(site_kind_of(record.site)) && number < SITE_MAX_FUNCTIONS);
}
