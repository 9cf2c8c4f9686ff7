/* What the threads with one process id share. Processes can share an address space too. */
#pragma once

#include "tracer/target/proc/proc.h"
#include "tracer/target/syscalls.h"
#include "tracer/trace/pair/suspended.h"

struct process {
	int pid;
	char *program; /* base name, for messages */
	unsigned thread_count;
	unsigned running_count; /* those that can still make calls */
	struct suspended *suspended;
	struct signal_action trap_action; /* for SIGTRAP, as the program set it */
	bool knows_trap_action;
	bool lost_trap_action; /* a breakpoint has reset the real one to the default */
	uint64_t tried_handlers;
	bool resumes_under_jumps; /* one of its handlers has */
	bool is_muted; /* followed only because it shares a traced process's memory */
	bool is_unseen; /* it runs a program that is passed over, so its notices are left out */
	struct cpu_time used; /* when that was last added to the run's */
	GArray *death_stack; /* struct stack_frame */
};

/* A process is freed with its last thread. `parent` may be NULL. */
struct process *process_new(int pid, const struct process *parent);
void process_free(struct process *process);
