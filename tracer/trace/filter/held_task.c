#include "tracer/trace/filter/held_task.h"

#include <glib.h>
#include <string.h>

struct held_task *held_task_of(struct task *task)
{
	if (!task->view)
		task->view = held_task_ref(g_new0(struct held_task, 1));
	struct held_task *copy = task->view;

	copy->task.pid = task->pid;
	copy->task.tid = task->tid;
	copy->task.lane_kind = task->lane_kind;
	copy->task.lane = task->lane;
	copy->task.epoch_ns = task->epoch_ns;
	copy->task.has_waits = task->has_waits;
	memcpy(copy->task.name, task->name, sizeof(task->name));
	return copy;
}

struct held_task *held_task_ref(struct held_task *task)
{
	task->references++;
	return task;
}
