#include "tracer/state/process.h"

struct process *process_new(int pid, const struct process *parent)
{
	struct process *process = g_new0(struct process, 1);

	process->pid = pid;
	process->suspended = suspended_new();
	if (parent) {
		process->program = g_strdup(parent->program);
		process->trap_action = parent->trap_action;
		process->knows_trap_action = parent->knows_trap_action;
		process->is_unseen = parent->is_unseen;
		process->lost_trap_action = parent->lost_trap_action;
	}
	return process;
}

void process_free(struct process *process)
{
	suspended_free(process->suspended);
	g_clear_pointer(&process->death_stack, g_array_unref);
	g_free(process->program);
	g_free(process);
}
