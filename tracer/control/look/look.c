#include "tracer/control/look/look.h"

#include <sys/socket.h>
#include <sys/syscall.h>

#include "tracer/control/look/owners.h"
#include "tracer/control/space/attach.h"
#include "tracer/stack/stack_names.h"
#include "tracer/stack/stack_walk.h"
#include "tracer/syscall/decode.h"
#include "tracer/syscall/table.h"
#include "tracer/target/proc/maps.h"
#include "tracer/target/proc/memory.h"
#include "tracer/target/signal_frames.h"

enum {
	MOST_FRAMES = 256,
	PATIENCE_NS = 200000000,
	SPIN_NS = 200000,
};

struct look {
	struct address_space *space;
	struct process *process;
	GArray *maps;
	struct syscall_source source;
	GArray *calls; /* struct syscall, for each report of this process */
};

static void clear_report(void *data)
{
	struct thread_report *report = data;

	g_free(report->detail);
	g_array_unref(report->stack);
}

GArray *look_new_reports(void)
{
	GArray *reports = g_array_new(false, false, sizeof(struct thread_report));

	g_array_set_clear_func(reports, clear_report);
	return reports;
}

static const char *name_state(char letter)
{
	static const char letters[] = "RSDTtZ";
	static const char *const names[] = { "running", "sleeping", "uninterruptible",
					     "stopped", "stopped",  "ended" };
	const char *found = letter ? strchr(letters, letter) : NULL;

	return found ? names[found - letters] : "unknown";
}

/* One that waits for a disk, or for its child of vfork, cannot be stopped. */
static bool await_stop(const struct run *run, int tid, struct stop *stop)
{
	uint64_t start_ns = clock_now(&run->clock);

	while (!tracee_peek_at(tid, stop)) {
		uint64_t waited_ns = clock_now(&run->clock) - start_ns;

		if (waited_ns > PATIENCE_NS)
			return false;
		if (waited_ns > SPIN_NS)
			g_usleep(SPIN_NS / 1000);
	}
	if (stop->kind == STOP_GONE)
		tracee_take(stop);
	return stop->kind != STOP_GONE;
}

/* Returns its frames only if they had to be found while it was stopped. */
static GArray *take_snapshot(const struct look *look, struct thread *thread,
			     const struct stop *stop)
{
	struct snapshot snapshot = { 0 };

	if (!regs_read(thread->tid, &snapshot.regs))
		return NULL;
	if (stop->kind != STOP_GROUP &&
	    syscalls_hide_interruption(&snapshot.regs, stop->kind == STOP_SIGNAL ? stop->code : 0,
				       &thread->stop.interruption))
		regs_write(thread->tid, &snapshot.regs);
	snapshot.call = syscalls_interrupted(&snapshot.regs);
	snapshot.stack = signal_frames_copy_stack(look->space->injected->memory, look->maps,
						  regs_sp(&snapshot.regs));
	thread->stop.snapshot = g_memdup2(&snapshot, sizeof(snapshot));
	if (g_bytes_get_size(snapshot.stack) && !signal_frames_are_in(snapshot.stack))
		return NULL;
	g_clear_pointer(&thread->stop.snapshot->stack, g_bytes_unref);
	return stack_walk_snapshot(thread, MOST_FRAMES);
}

static GArray *find_by_stop(const struct look *look, struct thread *thread)
{
	struct run *run = thread->run;
	uint64_t since_ns = clock_now(&run->clock);
	struct stop stop;

	if (!tracee_seize_plainly(thread->tid) || !tracee_interrupt(thread->tid) ||
	    !await_stop(run, thread->tid, &stop))
		return NULL;
	GArray *frames = take_snapshot(look, thread, &stop);

	tracee_detach(thread->tid, stop.kind == STOP_SIGNAL ? stop.code : 0);
	run_note_pause(run, since_ns);
	return frames || !thread->stop.snapshot ? frames : stack_walk_snapshot(thread, MOST_FRAMES);
}

/* The kernel tells where a thread sleeps, but of its registers only these two. */
static GArray *find_in_sleep(struct thread *thread, struct proc_call *call)
{
	struct proc_call later;

	if (!proc_read_call(thread->tid, call))
		return NULL;
	struct snapshot snapshot = { regs_of_place(call->sp, call->pc), .call = call->number };

	thread->stop.snapshot = g_memdup2(&snapshot, sizeof(snapshot));
	GArray *frames = stack_walk_snapshot(thread, MOST_FRAMES);

	thread_drop_snapshot(thread);
	if (!proc_read_call(thread->tid, &later) || memcmp(call, &later, sizeof(later)) != 0)
		g_clear_pointer(&frames, g_array_unref);
	return frames;
}

/* A stop makes such a call return with only what it has done so far. */
static bool may_be_partly_done(const struct proc_call *call)
{
	static const long calls[] = { SYS_write,    SYS_writev,	  SYS_sendto, SYS_sendmsg,
				      SYS_sendmmsg, SYS_sendfile, SYS_splice, SYS_recvmmsg };

	for (size_t i = 0; i < G_N_ELEMENTS(calls); i++)
		if (call->number == calls[i])
			return true;
	return (call->number == SYS_recvfrom && call->args[3] & MSG_WAITALL) ||
	       (call->number == SYS_recvmsg && call->args[2] & MSG_WAITALL);
}

static GArray *find_frames(const struct look *look, struct thread *thread, char state,
			   struct syscall *call)
{
	struct proc_call asleep;
	GArray *frames = find_in_sleep(thread, &asleep);

	if (frames) {
		call->number = asleep.number;
		memcpy(call->args, asleep.args, sizeof(call->args));
	}
	if (strchr("DZX", state) ||
	    (frames && (!unwind_is_cut(frames) || may_be_partly_done(&asleep))))
		return frames;
	g_clear_pointer(&frames, g_array_unref);
	frames = find_by_stop(look, thread);
	const struct snapshot *snapshot = thread->stop.snapshot;

	call->number = snapshot ? snapshot->call : NO_SYSCALL;
	for (unsigned i = 0; snapshot && i < SYSCALL_ARGS; i++)
		call->args[i] = regs_syscall_arg(&snapshot->regs, i);
	return frames;
}

static size_t peek(void *context, uint64_t addr, void *bytes, size_t size)
{
	return memory_read_some(((const struct injected *)context)->memory, addr, bytes, size);
}

static bool is_current(void *context G_GNUC_UNUSED)
{
	return true;
}

static void describe_call(const struct look *look, const struct syscall *call,
			  struct thread_report *report)
{
	if (call->number != (uint64_t)NO_SYSCALL) {
		GString *detail = g_string_new(NULL);

		decode_arguments(detail, call, &look->source);
		report->syscall = table_row(call->number)->name ?: "unknown";
		report->detail = g_string_free(detail, false);
	}
	g_array_append_vals(look->calls, call, 1);
}

static void look_at_thread(const struct look *look, int tid, GArray *reports)
{
	struct syscall call = { .number = NO_SYSCALL };
	struct proc_status status;

	if (!proc_read_status(tid, &status) || proc_is_kernel_worker(tid))
		return;
	struct thread *thread = thread_new(look->space, look->process, tid);

	thread_read_name(thread);
	g_autoptr(GArray) frames = find_frames(look, thread, status.state, &call);
	struct thread_report report = { thread->stream.task, .state = name_state(status.state) };

	thread_drop_snapshot(thread);
	if (!*report.task.name && proc_is_dead(tid))
		return;
	report.stack = frames ? stack_names_of_frames(thread, frames, 0)
			      : g_array_new(false, false, sizeof(struct stack_frame));
	if ((!frames || unwind_is_cut(frames)) && !proc_is_dead(tid))
		omissions_add(thread->run->catalog->omissions,
			      "thread %d could not be stopped safely, so its stack is cut short",
			      tid);
	describe_call(look, &call, &report);
	g_array_append_val(reports, report);
}

bool look_at_process(struct run *run, int pid, uint32_t max_string, GArray *reports, GError **error)
{
	struct address_space *space = attach_plan(run, pid, true, error);

	if (!space)
		return false;
	int tid = space->injected->memory_tid;
	g_autoptr(GArray) tids = proc_threads(pid);
	g_autoptr(GArray) maps = maps_read(tid);
	g_autoptr(GArray) calls = g_array_new(false, false, sizeof(struct syscall));
	struct look look = { space,
			     process_new(pid, NULL),
			     maps,
			     { peek, space->injected, descriptors_new(tid, is_current, NULL),
			       max_string, false, true },
			     calls };
	guint first = reports->len;

	look.process->thread_count++;
	for (guint i = 0; i < tids->len; i++)
		look_at_thread(&look, g_array_index(tids, int, i), reports);
	owners_find(space->injected, &g_array_index(reports, struct thread_report, first),
		    (const struct syscall *)calls->data, calls->len);
	for (guint i = 0; i < space->threads->len; i++) {
		struct thread *thread = space->threads->pdata[i];

		pairing_end(&thread->stream.pairing, 0, HOW_DETACH, false);
		thread_free(thread);
	}
	process_free(look.process);
	descriptors_free(look.source.descriptors);
	space->attached_pid = 0;
	address_space_free(space);
	return true;
}
