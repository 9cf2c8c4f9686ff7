#include "tracer/control/look/look.h"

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
	static const char *const names[] = { "running", "sleeping", "disk wait",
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

static GArray *find_frames(const struct look *look, struct thread *thread)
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

static size_t peek(void *context, uint64_t addr, void *bytes, size_t size)
{
	return memory_read_some(((const struct injected *)context)->memory, addr, bytes, size);
}

static bool is_current(void *context G_GNUC_UNUSED)
{
	return true;
}

static void describe_call(const struct look *look, const struct snapshot *snapshot,
			  struct thread_report *report)
{
	struct syscall call = { .number = snapshot ? snapshot->call : NO_SYSCALL };

	if (call.number != (uint64_t)NO_SYSCALL) {
		GString *detail = g_string_new(NULL);

		for (unsigned i = 0; i < SYSCALL_ARGS; i++)
			call.args[i] = regs_syscall_arg(&snapshot->regs, i);
		decode_arguments(detail, &call, &look->source);
		report->syscall = table_row(call.number)->name ?: "unknown";
		report->detail = g_string_free(detail, false);
	}
	g_array_append_val(look->calls, call);
}

static void look_at_thread(const struct look *look, int tid, GArray *reports)
{
	struct proc_status status;

	if (!proc_read_status(tid, &status) || proc_is_kernel_worker(tid))
		return;
	struct thread *thread = thread_new(look->space, look->process, tid);
	bool can_stop = status.state != 'Z' && status.state != 'X';
	g_autoptr(GArray) frames = can_stop ? find_frames(look, thread) : NULL;

	thread_read_name(thread);
	struct thread_report report = { thread->stream.task, .state = name_state(status.state) };

	report.stack = frames ? stack_names_of_frames(thread, frames, 0)
			      : g_array_new(false, false, sizeof(struct stack_frame));
	if (!frames && !proc_is_dead(tid))
		omissions_add(thread->run->catalog->omissions,
			      "thread %d could not be stopped, so its stack is not known", tid);
	describe_call(look, thread->stop.snapshot, &report);
	thread_drop_snapshot(thread);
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
			       max_string, false },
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
