#include "tracer/trace/filter/held_event.h"

#include "tracer/trace/detail.h"

struct held_event held_event_of(struct task *task, const struct call *call, uint64_t root,
				uint64_t ts_ns)
{
	return (struct held_event){
		.function = call->function,
		.task = held_task_ref(task->view ?: held_task_of(task)),
		.detail = task->detail ? g_memdup2(task->detail, detail_size(task->detail)) : NULL,
		.ts_ns = ts_ns,
		.overhead_ns = task->overhead_ns,
		.waited = task->waited,
		.goroutine = task->goroutine,
		.root = root,
		.depth = call->depth,
		.was_open = call->was_open,
	};
}
