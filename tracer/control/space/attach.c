#include "tracer/control/space/attach.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tracer/base/error.h"
#include "tracer/catalog/naming.h"
#include "tracer/control/space/approach.h"
#include "tracer/image/elf_file.h"
#include "tracer/stack/stack_walk.h"
#include "tracer/state/requests.h"
#include "tracer/target/proc/family.h"
#include "tracer/target/proc/maps.h"
#include "tracer/target/proc/privilege.h"
#include "tracer/target/proc/proc.h"

bool attach_explain(int pid, GError **error)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/status", pid);
	struct proc_status status;
	struct stat owner;
	int code = errno;

	if (!proc_read_status(pid, &status) || stat(path, &owner))
		return error_set(error, "no such process");
	if (status.tracer) {
		g_autofree char *name = proc_thread_name(status.tracer);

		return error_set(error,
				 "it is already traced by PID %d (%s); end that tracer first",
				 status.tracer, name ?: "?");
	}
	if (code != EPERM && code != EACCES)
		return error_set(error, "%s", g_strerror(code));
	return error_set(error, "%s",
			 privilege_explain_refusal(owner.st_uid == geteuid(),
						   privilege_can_trace_anything(),
						   privilege_yama_scope()));
}

static bool check_traceable(int pid, int tid, GError **error)
{
	g_autofree char *program = g_strdup_printf("/proc/%d/exe", tid);
	struct proc_status status;

	if (pid == getpid() || pid == getppid())
		return error_set(error, "it is ctrace itself");
	if (!proc_read_status(pid, &status))
		return error_set(error, "no such process");
	if (!tid)
		return error_set(error, "it has already ended");
	if (!proc_read_status(tid, &status) || status.tracer)
		return attach_explain(tid, error);
	if (access(program, F_OK) && errno == ENOENT)
		return error_set(error, "it is a kernel thread");
	int machine = elf_file_machine(program);

	if (machine && machine != insn_abi.elf_machine)
		return error_set(error,
				 "it is a 32-bit program, and only 64-bit ones can be traced");
	return true;
}

/* A thread would otherwise fill its ring while its first call was being named. */
static void prepare_names(const struct loaded_modules *modules)
{
	for (guint i = 0; i < modules->all->len; i++) {
		const struct loaded_module *loaded = modules->all->pdata[i];

		if (loaded->changed->len)
			naming_prepare(loaded->module);
	}
}

struct address_space *attach_plan(struct run *run, int pid, bool is_chosen, GError **error)
{
	int tid = proc_live_thread(pid);

	if (!check_traceable(pid, tid, error))
		return NULL;
	struct injected *injected = injected_new(run->catalog, &run->own_filter, tid, error);

	if (!injected && (*error)->code) {
		errno = (*error)->code;
		g_clear_error(error);
		attach_explain(tid, error);
	}
	if (!injected)
		return NULL;
	struct address_space *space = address_space_new(run, injected);

	space->attached_pid = pid;
	space->owes_open_calls = true;
	if (!is_chosen) {
		g_clear_pointer(&space->injected, injected_free);
		return space;
	}
	g_autoptr(GArray) maps = maps_read(tid);

	injected_scan(injected, tid, maps, false);
	stack_walk_prepare(run->catalog);
	prepare_names(injected->modules);
	return space;
}

static struct process *process_of(struct address_space *space, int tid)
{
	for (guint i = 0; i < space->threads->len; i++) {
		struct thread *thread = space->threads->pdata[i];

		if (thread->process->pid == space->attached_pid)
			return thread->process;
	}
	struct process *process = process_new(space->attached_pid, NULL);
	g_autofree char *path = proc_program(tid);

	process->program = g_path_get_basename(path ?: "?");
	return process;
}

/* Returns how many threads were new, or -1. */
static int seize_new_threads(struct address_space *space, GError **error)
{
	g_autoptr(GArray) tids = proc_threads(space->attached_pid);
	struct proc_status status;
	int count = 0;

	for (guint i = 0; i < tids->len; i++) {
		int tid = g_array_index(tids, int, i);

		if (thread_find(space->run, tid) || proc_is_kernel_worker(tid))
			continue;
		if (!tracee_seize(tid)) {
			int code = errno;

			/* A thread that a seized one has started is already ours. */
			if (!proc_read_status(tid, &status) || status.tracer == getpid() ||
			    proc_is_dead(tid))
				continue;
			errno = code;
			attach_explain(tid, error);
			return -1;
		}
		struct thread *thread = thread_new(space, process_of(space, tid), tid);

		thread_read_name(thread);
		thread_set_state(thread, THREAD_RUNNING);
		if (space->hold.is_active)
			tracee_interrupt(tid);
		count++;
	}
	return count;
}

bool attach_seize(struct address_space *space, GError **error)
{
	int count;

	/* A thread that was not yet seized may have started another. */
	while ((count = seize_new_threads(space, error)) > 0)
		continue;
	if (count < 0 || !space->threads->len)
		return !count;
	/* It may have run another program since it was planned. */
	if (space->injected)
		injected_open(space->injected, ((struct thread *)space->threads->pdata[0])->tid);
	approach_attach(space);
	return true;
}

bool attach_is_whole(struct address_space *space, struct thread *helper)
{
	g_autoptr(GError) error = NULL;
	struct proc_status status;
	bool has_all = proc_read_status(helper->tid, &status) &&
		       status.threads == helper->process->thread_count &&
		       status.pid == space->attached_pid;
	int count = has_all ? 0 : seize_new_threads(space, &error);

	if (count)
		space->approach.is_alone = space->approach.has_searched = false;
	int sharer = count || space->approach.is_alone
			     ? 0
			     : family_find_sharer(space->attached_pid, helper->tid);

	if (sharer && !thread_find(space->run, sharer))
		error_set(&error, "it shares its memory with PID %d, which the probes would harm",
			  sharer);
	else if (!error && regs_has_shadow_stack(helper->tid))
		error_set(&error, "it uses a shadow stack");
	if (error)
		request_give_up(space, error->message);
	return space->hold.still_count == space->threads->len;
}

void attach_complete(struct address_space *space)
{
	struct run *run = space->run;

	run_note_start(run);
	run->options.on_attached(space->attached_pid, space->threads->len);
	space->attached_pid = 0;
}
