/* What /proc says about a thread. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct proc_status {
	char state;
	int pid;
	int own_pid; /* these two are as its own namespace has them */
	int own_tid;
	int namespace_depth; /* 1 in the PID namespace of /proc */
	int parent; /* 0 if it is outside that namespace */
	int tracer;
	unsigned threads;
	int seccomp_mode;
	int seccomp_filters;
	uint64_t ignored; /* a bit for each signal, from bit 0 for signal 1 */
	uint64_t caught;
	uint64_t blocked;
	uint64_t capabilities;
	bool has_shadow_stack;
};

struct cpu_time {
	uint64_t all_ns;
	uint64_t kernel_ns; /* only as fine as the scheduler's tick */
};

#define SIGNAL_BIT(signal) (UINT64_C(1) << ((signal)-1))

/* False if the thread has gone. */
bool proc_read_status(int tid, struct proc_status *status);
bool proc_is_dead(int tid);
/* A thread such as io_uring's, which belongs to a process but runs none of its code. */
bool proc_is_kernel_worker(int tid);
/* Holds int. */
GArray *proc_threads(int pid);
/* Its id in the PID namespace at this depth, or 0. */
int proc_id_at_depth(int tid, int depth);
/* The inode of the PID namespace at this depth that it is in, or under; or 0. */
uint64_t proc_pid_namespace(int tid, int depth);
/* Whether it is in ctrace's own namespace of a kind, such as "mnt". */
bool proc_shares_namespace(int tid, const char *kind);
/* The file that the process runs, or NULL. The caller frees it. */
char *proc_program(int tid);
/* One AT_ entry of the auxiliary vector, or 0. */
uint64_t proc_auxv(int tid, uint64_t type);
/* NULL if the thread has gone. The caller frees it. */
char *proc_thread_name(int tid);
/* 0 if it has gone. */
int proc_parent(int pid);
/* A thread of the process that has not ended, or 0. */
int proc_live_thread(int pid);
/* The contents of "environ" or "cmdline". The caller frees the list. */
char **proc_strings(int tid, const char *file);
/* Where the strings of "environ" lie in its memory, or 0. */
uint64_t proc_environment_start(int tid);
/* 0 if the thread has gone. */
uint64_t proc_thread_cpu_ns(int tid);
/* Of all the threads that the process has had. False if it has gone. */
bool proc_cpu_time(int pid, struct cpu_time *time);
/* When it started, in seconds since the epoch, or just before. */
int64_t proc_start_time(int tid);

struct proc_call {
	long number;
	uint64_t args[6];
	uint64_t sp;
	uint64_t pc;
};

/* False unless the thread sleeps in a system call. */
bool proc_read_call(int tid, struct proc_call *call);
/* Whether one of its descriptors is a link to this. */
bool proc_has_descriptor(int tid, const char *target);
