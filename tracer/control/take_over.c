#include "tracer/control/take_over.h"

#include <sys/syscall.h>
#include <unistd.h>

#include "tracer/base/error.h"
#include "tracer/control/programs.h"
#include "tracer/control/space/attach.h"
#include "tracer/state/requests.h"
#include "tracer/target/host.h"
#include "tracer/target/proc/family.h"
#include "tracer/target/proc/proc.h"

enum {
	MOST_ROUNDS = 8
};

/* A filter that killed ctrace in the middle of a trace would leave breakpoints behind. */
static bool check_host(const struct run *run, bool is_attach, GError **error)
{
	const struct needs *needs = &run->catalog->needs;

	if (is_attach && !own_filter_allows(&run->own_filter, SYS_kcmp, NULL))
		return error_set(error,
				 "ctrace's seccomp filter kills for kcmp, which an attach needs");
	if ((needs->register_values || needs->copies) &&
	    !own_filter_allows(&run->own_filter, SYS_process_vm_readv, NULL))
		return error_set(
			error,
			"ctrace's seccomp filter kills for process_vm_readv, which reading values needs");
	return host_check_kernel(error);
}

bool take_over_child(struct run *run, int pid, GError **error)
{
	if (!check_host(run, false, error))
		return false;
	if (!tracee_seize(pid))
		return attach_explain(pid, error);
	struct thread *thread =
		thread_new(address_space_new(run, NULL), process_new(pid, NULL), pid);

	thread->process->is_unseen = *run->options.programs;
	thread_set_state(thread, THREAD_RUNNING);
	run->has_program = run->own_filter.is_inherited = true;
	return true;
}

static bool is_planned(const struct run *run, int pid)
{
	for (guint i = 0; i < run->spaces->len; i++)
		if (((struct address_space *)run->spaces->pdata[i])->attached_pid == pid)
			return true;
	return false;
}

static bool is_ctrace(int pid)
{
	return pid == getpid() || pid == getppid();
}

/* Those that are neither planned nor followed. */
static GArray *find_new_descendants(const struct run *run)
{
	g_autoptr(GArray) roots = g_array_new(false, false, sizeof(int));
	struct proc_status status;

	for (guint i = 0; i < run->spaces->len; i++)
		g_array_append_val(roots,
				   ((struct address_space *)run->spaces->pdata[i])->attached_pid);
	GArray *found = family_descendants(roots);

	for (guint i = found->len; i-- > 0;) {
		int pid = g_array_index(found, int, i);

		if (is_ctrace(pid) || !proc_read_status(pid, &status) || status.tracer == getpid())
			g_array_remove_index(found, i);
	}
	return found;
}

static void note_refused_descendant(struct run *run, int pid, const GError *error)
{
	if (!proc_live_thread(pid))
		return;
	run->stats.partial++;
	omissions_add(run->catalog->omissions, "PID %d was not attached to: %s", pid,
		      error->message);
}

static void plan_descendants(struct run *run)
{
	g_autoptr(GArray) pids = find_new_descendants(run);
	struct proc_status status;

	for (guint i = 0; i < pids->len; i++) {
		int pid = g_array_index(pids, int, i);
		g_autoptr(GError) error = NULL;
		struct address_space *space = NULL;

		if (proc_read_status(pid, &status) && family_shares_memory(pid, status.parent))
			error_set(&error, "it runs in its parent's memory, as before an exec");
		else
			space = attach_plan(run, pid, programs_choose(run, pid), &error);
		if (space)
			space->is_descendant = true;
		else
			note_refused_descendant(run, pid, error);
	}
}

unsigned take_over_plan(struct run *run, const GArray *pids)
{
	GError **error = &run->failure;
	struct proc_status status;

	if (!check_host(run, true, error))
		return 0;
	for (guint i = 0; i < pids->len && !*error; i++) {
		int pid = g_array_index(pids, int, i);

		/* A thread's id stands for its process. */
		pid = proc_read_status(pid, &status) ? status.pid : pid;
		if (is_planned(run, pid) || attach_plan(run, pid, programs_choose(run, pid), error))
			continue;
		g_prefix_error(error, "cannot attach to PID %d: ", pid);
		if (pids->len > 1 && !proc_live_thread(pid)) {
			g_array_append_val(run->ended, pid);
			g_clear_error(error);
		}
	}
	if (*error)
		return 0;
	if (run->options.takes_descendants)
		plan_descendants(run);
	g_autoptr(GArray) left = run->options.takes_descendants ? NULL : find_new_descendants(run);

	return left ? left->len : 0;
}

static void seize(struct address_space *space)
{
	struct run *run = space->run;
	g_autoptr(GError) error = NULL;
	bool is_seized = attach_seize(space, &error);

	if (space->threads->len && !programs_choose(run, space->attached_pid)) {
		g_clear_pointer(&space->injected, injected_free);
		programs_pass_over(space);
	}
	if (is_seized)
		return;
	if (space->is_descendant)
		note_refused_descendant(run, space->attached_pid, error);
	else
		error_set(&run->failure, "cannot attach to PID %d: %s", space->attached_pid,
			  error->message);
	request_leave(space);
}

/* A process that is seized reports its forks. One that was forked just before is found next. */
void take_over_seize(struct run *run)
{
	guint seized = 0;

	for (int round = 0; round < MOST_ROUNDS && seized < run->spaces->len; round++) {
		for (; seized < run->spaces->len && !run->failure; seized++)
			seize(run->spaces->pdata[seized]);
		if (run->options.takes_descendants && round + 1 < MOST_ROUNDS && !run->failure)
			plan_descendants(run);
	}
}
