#include "tracer/control/lifecycle.h"

#include <sched.h>
#include <sys/wait.h>

#include "tracer/control/programs.h"
#include "tracer/control/space/hold.h"
#include "tracer/control/thread/resume.h"
#include "tracer/control/thread/sigtrap.h"
#include "tracer/events/stream.h"
#include "tracer/patch/unplant.h"
#include "tracer/stack/stack_names.h"
#include "tracer/state/requests.h"
#include "tracer/target/proc/privilege.h"
#include "tracer/target/proc/proc.h"

static struct address_space *fork_space(struct address_space *parent, bool is_muted)
{
	bool has_probes =
		parent->injected && parent->phase != PHASE_LEFT && parent->injected->control_addr;
	struct address_space *space =
		address_space_new(parent->run, has_probes ? injected_copy(parent->injected) : NULL);

	space->has_no_rings = parent->has_no_rings;
	space->serves_own_faults = parent->serves_own_faults;
	space->is_forked = true;
	space->is_passed_over = parent->is_passed_over;
	FEATURES_CALL(space->run->features, on_fork, parent, space);
	space->owes_open_calls = parent->owes_open_calls;
	if (is_muted || address_space_is_leaving(parent) || address_space_is_leaving(space))
		request_leave(space);
	else if (!space->is_passed_over)
		request_hold(space);
	return space;
}

/* Only clone's flags say what is shared. The kind of ptrace event follows the exit signal. */
static void add_child(struct thread *parent, int tid)
{
	struct run *run = parent->run;
	struct address_space *space = parent->space;
	struct process *process = parent->process;
	struct regs regs = { 0 };

	regs_read(parent->tid, &regs);
	struct clone_request request = syscalls_clone_request(&regs, parent->tid);

	/* The child may share the parent's thread pointer, whatever that is by now. */
	if (parent->stream.ring)
		directory_update(pool_directory(space->injected->pool), parent->stream.ring,
				 parent->tid);
	if (!(request.flags & CLONE_THREAD)) {
		process = process_new(tid, parent->process);
		process->is_muted = parent->process->is_muted || !run->options.follows_children;
		/* Its trace may begin before that of a parent which is being attached to. */
		if (!process->is_muted)
			run_note_start(run);
		stream_notify(parent, &(struct notice){ .kind = NOTICE_FORK, .child_pid = tid });
	}
	if (!(request.flags & CLONE_VM))
		space = fork_space(space, process->is_muted);
	struct thread *child = thread_new(space, process, tid);

	memcpy(child->stream.task.name, parent->stream.task.name, sizeof(child->stream.task.name));
	child->stop.is_adopted = parent->stop.is_adopted;
	child->stop.has_ring_register = parent->stop.has_ring_register;
	if (!request.has_new_stack) {
		child->stop.handler_level = parent->stop.handler_level;
		child->stop.is_in_masking_handler = parent->stop.is_in_masking_handler;
		child->stop.blocked_trap_outside = parent->stop.blocked_trap_outside;
	}
	if (!request.has_new_stack && !process->is_muted)
		pairing_inherit(&child->stream.pairing, &parent->stream.pairing,
				clock_now(&run->clock));
	if (g_hash_table_remove(run->unclaimed, GINT_TO_POINTER(tid)))
		hold_on_pause(child);
	/* It may have been killed, and reported, before its parent's event. */
	else if (!tracee_is_ours(tid))
		lifecycle_on_gone(child, SIGKILL);
}

void lifecycle_on_clone(struct thread *parent, bool is_vfork)
{
	int tid = (int)tracee_event_message(parent->tid);

	if (tid && !thread_find(parent->run, tid))
		add_child(parent, tid);
	if (is_vfork)
		thread_set_state(parent, THREAD_IN_VFORK);
	resume_thread(parent, 0);
}

void lifecycle_on_vfork_done(struct thread *thread)
{
	thread_set_state(thread, THREAD_RUNNING);
	/* It could not be given a ring while it waited. */
	if (!thread->stream.ring && !thread->space->is_passed_over)
		tracee_interrupt(thread->tid);
	resume_thread(thread, 0);
}

static void forget(struct thread *thread)
{
	if (!thread)
		return;
	stream_end(thread, HOW_EXIT);
	thread_free(thread);
}

/* Not every way to an exec of such a program is seen beforehand. */
static bool has_lost_privilege(const struct thread *thread)
{
	g_autofree char *program = g_strdup_printf("/proc/%d/exe", thread->tid);

	return !thread->run->is_privileged && privilege_is_gained_by(program);
}

static void start_program(struct thread *thread)
{
	struct address_space *space = thread->space;
	struct process *process = thread->process;
	g_autofree char *path = proc_program(process->pid);
	bool is_chosen = programs_choose(thread->run, process->pid);
	struct regs regs;
	bool is_native = regs_read(process->pid, &regs) || proc_is_dead(process->pid);

	g_free(process->program);
	process->program = g_path_get_basename(path ?: "?");
	sigtrap_note_exec(process);
	thread_adopt(thread);
	thread_read_name(thread);
	if (!space->attached_pid)
		run_note_start(thread->run);
	process->is_unseen &= !is_chosen;
	stream_notify(thread, &(struct notice){ .kind = NOTICE_EXEC, .path = path ?: "?" });
	space->must_exec_again = is_native && has_lost_privilege(thread);
	if (process->is_muted)
		request_leave(space);
	else if (space->must_exec_again)
		request_give_up(space, "it is setuid or the like; run ctrace as root to follow it");
	else if (!is_chosen)
		programs_pass_over(space);
	else if (!is_native)
		request_give_up(space, "it is a 32-bit program");
	if (!space->is_passed_over || space->attached_pid || address_space_is_leaving(space))
		request_hold(space);
	resume_thread(thread, 0);
}

void lifecycle_on_exec(struct run *run, int pid)
{
	int former_tid = (int)tracee_event_message(pid);
	struct thread *leader = thread_find(run, pid);
	struct thread *former = former_tid == pid ? NULL : thread_find(run, former_tid);
	const struct thread *known = former ?: leader;

	if (!known) {
		tracee_detach(pid, 0);
		return;
	}
	struct process *process = known->process;
	bool is_adopted = known->stop.is_adopted;
	struct address_space *space = address_space_new(run, NULL);

	if (known->space && known->space->attached_pid == pid) {
		space->attached_pid = pid;
		space->owes_open_calls = true;
		space->is_descendant = known->space->is_descendant;
		known->space->attached_pid = 0;
	}
	process->thread_count++;
	forget(former);
	forget(leader);
	struct thread *thread = thread_new(space, process, pid);

	process->thread_count--;
	thread->stop.is_adopted = is_adopted;
	thread_set_state(thread, THREAD_RUNNING);
	start_program(thread);
}

/* A thread that is killed in the middle of a fork reports no event, but the child exists. */
static void claim_unreported_child(struct thread *thread)
{
	struct regs regs;

	if (!regs_read(thread->tid, &regs) || !syscalls_is_clone(&regs))
		return;
	int tid = (int)regs_syscall_result(&regs);

	if (tid > 0 && !thread_find(thread->run, tid) && tracee_is_ours(tid))
		add_child(thread, tid);
}

void lifecycle_on_exiting(struct thread *thread)
{
	int status = (int)tracee_event_message(thread->tid);
	struct process *process = thread->process;

	claim_unreported_child(thread);
	if (WIFSIGNALED(status) && WTERMSIG(status) == thread->stop.delivered_signal &&
	    thread->space->injected && !process->death_stack)
		process->death_stack = stack_names_of_thread(thread);
	if (thread->space->phase == PHASE_TRACING && thread->space->threads->len == 1)
		unplant_check(thread->space->injected, thread->tid, 0, UINT64_MAX);
	if (thread->space->has_traced && thread->space->phase != PHASE_LEFT)
		FEATURES_CALL(thread->run->features, on_exiting, thread);
	stream_end(thread, HOW_EXIT);
	tracee_resume(thread->tid, RESUME_RUN, 0);
}

void lifecycle_on_gone(struct thread *thread, int status)
{
	const struct process *process = thread->process;
	struct notice notice = {
		.kind = NOTICE_EXIT,
		.signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0,
		.status = WEXITSTATUS(status),
	};

	stream_end(thread, HOW_EXIT);
	if (process->death_stack && notice.signal) {
		notice.stack = (const struct stack_frame *)process->death_stack->data;
		notice.stack_len = process->death_stack->len;
	}
	if (process->thread_count == 1)
		stream_notify(thread, &notice);
	thread_free(thread);
}
