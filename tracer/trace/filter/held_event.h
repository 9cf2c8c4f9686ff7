/* An entry or an end of a call, which a filter keeps back and may pass on later. */
#pragma once

#include "tracer/trace/filter/held_task.h"

struct held_event {
	const struct function *function;
	struct held_task *task;
	char *detail;
	uint64_t ts_ns;
	uint64_t overhead_ns;
	struct waits waited;
	struct goroutine goroutine;
	uint64_t root; /* the id of the outermost call on its stack */
	uint32_t depth;
	uint8_t how;
	uint8_t marks; /* the filter's own */
	bool is_leave;
	bool was_open;
};

/* Describes an entry. It holds a reference to the task, and a copy of its detail. */
struct held_event held_event_of(struct task *task, const struct call *call, uint64_t root,
				uint64_t ts_ns);
