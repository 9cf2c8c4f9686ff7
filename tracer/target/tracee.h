/*
 * ptrace requests and stops. A request on a thread that has gone just fails; its exit is reported
 * later.
 */
#pragma once

#include <glib.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

enum stop_kind {
	STOP_GONE, /* `code` is a wait status */
	STOP_SIGNAL, /* `code` is the signal */
	STOP_SYSCALL,
	STOP_PAUSE, /* an interrupt, or a new thread's first stop */
	STOP_GROUP, /* job control has stopped the process */
	STOP_CLONE,
	STOP_VFORK,
	STOP_VFORK_DONE,
	STOP_EXEC,
	STOP_EXITING,
};

struct stop {
	int tid;
	enum stop_kind kind;
	int code;
};

enum resume {
	RESUME_RUN,
	RESUME_TO_SYSCALL,
	RESUME_STEP,
};

/* errno says why not. */
bool tracee_seize(int tid);
/* Its forks, execs and exit are not followed. */
bool tracee_seize_plainly(int tid);
bool tracee_interrupt(int tid);
bool tracee_resume(int tid, enum resume how, int signal);
/* Leaves a thread in its group stop, but lets SIGCONT be seen. */
bool tracee_listen(int tid);
bool tracee_detach(int tid, int signal);
/* Needs CAP_SYS_ADMIN. */
bool tracee_suspend_seccomp(int tid, bool suspend);

/* The next stop of any thread, without blocking. It is reported again until it is taken. */
bool tracee_peek(struct stop *stop);
/* The same for one thread. That one goes through all of them, and this one does not. */
bool tracee_peek_at(int tid, struct stop *stop);
/* A signal whose stop is taken is lost if ctrace dies before the resume; an untaken one is not. */
void tracee_take(const struct stop *stop);
/* Waits for this thread alone. False if it is ending; that is left for tracee_peek(). */
bool tracee_wait(int tid, struct stop *stop);

/* Whether it is traced by this process, and its end has not been taken. */
bool tracee_is_ours(int tid);
/* For a thread in a pause or a group stop: which of the two it is now. */
bool tracee_is_group_stopped(int tid);
unsigned long tracee_event_message(int tid);
bool tracee_is_at_syscall_entry(int tid);
bool tracee_get_siginfo(int tid, siginfo_t *info);
bool tracee_set_siginfo(int tid, const siginfo_t *info);
bool tracee_get_mask(int tid, uint64_t *mask);
bool tracee_set_mask(int tid, uint64_t mask);
/* Whether the thread's own instruction raised this signal. */
bool tracee_is_fault(const siginfo_t *info);
/* A stop can come between such an instruction and its signal. */
bool tracee_has_queued_fault(int tid);
/* Whether it has asked for a signal in place of system calls from most of its code. */
bool tracee_dispatches_syscalls(int tid);
/* Copies its vector registers, and returns their size. */
size_t tracee_read_vectors(int tid, void *bytes, size_t size);
