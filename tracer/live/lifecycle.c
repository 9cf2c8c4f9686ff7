#include "tracer/live/lifecycle.h"

#include <sched.h>
#include <sys/wait.h>

#include "tracer/live/domain.h"
#include "tracer/live/sigtrap.h"
#include "tracer/live/stacks.h"
#include "tracer/live/thread.h"
#include "tracer/target/proc.h"

static struct domain *fork_domain(const struct domain *parent, bool is_muted)
{
	bool has_probes = parent->space && !parent->has_left && parent->space->control_addr;
	struct domain *domain =
		domain_new(parent->session, has_probes ? space_copy(parent->space) : NULL);

	domain->has_no_rings = parent->has_no_rings;
	domain->is_forked = true;
	domain->has_engine = parent->has_engine;
	domain->is_leaving |= is_muted || parent->is_leaving;
	domain_hold(domain);
	return domain;
}

/* Only the flags say what is shared: the kind of event goes by the exit signal. */
static void add_child(struct thread *parent, int tid)
{
	struct session *session = parent->session;
	struct domain *domain = parent->domain;
	struct process *process = parent->process;
	struct regs regs = { 0 };

	regs_read(parent->task.tid, &regs);
	struct clone_request request = syscalls_clone_request(&regs, parent->task.tid);

	/* The child may share the parent's thread pointer, whatever that is by now. */
	if (parent->ring)
		directory_update(pool_directory(domain->space->pool), parent->ring,
				 parent->task.tid);
	if (!(request.flags & CLONE_THREAD)) {
		process = thread_new_process(tid, parent->process);
		process->is_muted = parent->process->is_muted || !session->options.follows_children;
		thread_notify(parent, &(struct notice){ .kind = NOTICE_FORK, .child_pid = tid });
	}
	if (!(request.flags & CLONE_VM))
		domain = fork_domain(domain, process->is_muted);
	struct thread *child = thread_new(domain, process, tid);

	memcpy(child->task.name, parent->task.name, sizeof(child->task.name));
	child->has_ring_register = parent->has_ring_register;
	if (!request.has_new_stack) {
		child->is_in_masking_handler = parent->is_in_masking_handler;
		child->blocked_trap_outside = parent->blocked_trap_outside;
	}
	if (!request.has_new_stack && !process->is_muted)
		pairing_inherit(&child->pairing, &parent->pairing, clock_now(&session->clock));
	if (g_hash_table_remove(session->unclaimed, GINT_TO_POINTER(tid)))
		domain_on_pause(child);
	/* It may have been killed, and reported, before its parent's event. */
	else if (!tracee_is_ours(tid))
		lifecycle_on_gone(child, SIGKILL);
}

void lifecycle_on_clone(struct thread *parent, bool is_vfork)
{
	int tid = (int)tracee_event_message(parent->task.tid);

	if (tid && !thread_find(parent->session, tid))
		add_child(parent, tid);
	if (is_vfork)
		thread_set_state(parent, THREAD_IN_VFORK);
	thread_resume(parent, 0);
}

void lifecycle_on_vfork_done(struct thread *thread)
{
	thread_set_state(thread, THREAD_RUNNING);
	/* It could not be given a ring while it waited. */
	if (!thread->ring)
		tracee_interrupt(thread->task.tid);
	thread_resume(thread, 0);
}

static void forget(struct thread *thread)
{
	if (!thread)
		return;
	thread_retire(thread, HOW_EXIT);
	thread_free(thread);
}

static void start_program(struct thread *thread)
{
	struct process *process = thread->process;
	g_autofree char *path = proc_program(process->pid);
	struct regs regs;

	g_free(process->program);
	process->program = g_path_get_basename(path ?: "?");
	sigtrap_note_exec(process);
	thread_read_name(thread);
	if (!thread->domain->attached_pid)
		session_note_start(thread->session);
	thread_notify(thread, &(struct notice){ .kind = NOTICE_EXEC, .path = path ?: "?" });
	if (process->is_muted)
		domain_leave(thread->domain);
	else if (!regs_read(process->pid, &regs) && !proc_is_dead(process->pid))
		domain_give_up(thread->domain, "it is a 32-bit program");
	domain_hold(thread->domain);
	thread_resume(thread, 0);
}

void lifecycle_on_exec(struct session *session, int pid)
{
	int former_tid = (int)tracee_event_message(pid);
	struct thread *leader = thread_find(session, pid);
	struct thread *former = former_tid == pid ? NULL : thread_find(session, former_tid);
	const struct thread *known = former ?: leader;

	if (!known) {
		tracee_detach(pid, 0);
		return;
	}
	struct process *process = known->process;
	struct domain *domain = domain_new(session, NULL);

	if (known->domain && known->domain->attached_pid == pid) {
		domain->attached_pid = pid;
		known->domain->attached_pid = 0;
	}
	process->thread_count++;
	forget(former);
	forget(leader);
	struct thread *thread = thread_new(domain, process, pid);

	process->thread_count--;
	thread_set_state(thread, THREAD_RUNNING);
	start_program(thread);
}

/* A thread that is killed in the middle of a fork reports no event, but the child exists. */
static void claim_unreported_child(struct thread *thread)
{
	struct regs regs;

	if (!regs_read(thread->task.tid, &regs) || !syscalls_is_clone(&regs))
		return;
	int tid = (int)regs_syscall_result(&regs);

	if (tid > 0 && !thread_find(thread->session, tid) && tracee_is_ours(tid))
		add_child(thread, tid);
}

void lifecycle_on_exiting(struct thread *thread)
{
	int status = (int)tracee_event_message(thread->task.tid);
	struct process *process = thread->process;

	claim_unreported_child(thread);
	if (WIFSIGNALED(status) && WTERMSIG(status) == thread->delivered_signal &&
	    thread->domain->space && !process->death_stack)
		process->death_stack = stacks_describe(thread);
	thread_read_name(thread);
	thread_retire(thread, HOW_EXIT);
	tracee_resume(thread->task.tid, RESUME_RUN, 0);
}

void lifecycle_on_gone(struct thread *thread, int status)
{
	const struct process *process = thread->process;
	struct notice notice = {
		.kind = NOTICE_EXIT,
		.signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0,
		.status = WEXITSTATUS(status),
	};

	thread_retire(thread, HOW_EXIT);
	if (process->death_stack && notice.signal) {
		notice.stack = (const struct stack_frame *)process->death_stack->data;
		notice.stack_len = process->death_stack->len;
	}
	if (process->thread_count == 1)
		thread_notify(thread, &notice);
	thread_free(thread);
}
