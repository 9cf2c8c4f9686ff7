#include "tracer/state/thread.h"

#include <sys/syscall.h>

#include "tracer/target/proc/proc.h"

struct thread *thread_new(struct address_space *space, struct process *process, int tid)
{
	struct thread *thread = g_new0(struct thread, 1);
	struct run *run = space->run;

	thread->stream.task = (struct task){ .pid = process->pid,
					     .tid = tid,
					     .epoch_ns = run->epoch_ns,
					     .has_waits = run->catalog->needs.waits };
	thread->stream.born_ns = clock_now(&run->clock);
	thread->tid = tid;
	thread->run = run;
	thread->process = process;
	thread->space = space;
	pairing_init(&thread->stream.pairing, &run->calls, &thread->stream.task,
		     process->suspended);
	process->thread_count++;
	process->running_count++;
	g_ptr_array_add(space->threads, thread);
	g_hash_table_insert(run->threads, GINT_TO_POINTER(tid), thread);
	return thread;
}

struct thread *thread_find(const struct run *run, int tid)
{
	return g_hash_table_lookup(run->threads, GINT_TO_POINTER(tid));
}

GPtrArray *thread_list_all(const struct run *run)
{
	GPtrArray *all = g_ptr_array_new();

	for (guint i = 0; i < run->spaces->len; i++)
		g_ptr_array_extend(all, ((struct address_space *)run->spaces->pdata[i])->threads,
				   NULL, NULL);
	return all;
}

static bool is_still(enum thread_state state)
{
	return state == THREAD_HELD || state == THREAD_PARKED || state == THREAD_IN_VFORK;
}

void thread_set_state(struct thread *thread, enum thread_state state)
{
	thread->space->hold.still_count += is_still(state) - is_still(thread->stop.state);
	thread->stop.state = state;
}

void thread_note_activity(struct thread *thread, uint64_t now_ns)
{
	if (!thread->stream.active_ns)
		g_ptr_array_add(thread->run->active, thread);
	thread->stream.active_ns = thread->space->active_ns = now_ns;
}

void thread_read_name(struct thread *thread)
{
	g_autofree char *name = proc_thread_name(thread->tid);

	if (name)
		g_strlcpy(thread->stream.task.name, name, sizeof(thread->stream.task.name));
}

void thread_adopt(struct thread *thread)
{
	if (!thread->stop.is_adopted)
		FEATURES_CALL(thread->run->features, on_adopt, thread);
	thread->stop.is_adopted = true;
}

void thread_drop_snapshot(struct thread *thread)
{
	if (thread->stop.snapshot)
		g_bytes_unref(thread->stop.snapshot->stack);
	g_clear_pointer(&thread->stop.snapshot, g_free);
}

void thread_free(struct thread *thread)
{
	struct sink *sink = thread->run->calls.sink;

	/* A run that never started must write nothing, since its output may be an earlier file. */
	if (thread->run->has_traced || thread->stream.task.view)
		sink->task_end(sink, &thread->stream.task);
	if (thread_find(thread->run, thread->tid) == thread)
		g_hash_table_remove(thread->run->threads, GINT_TO_POINTER(thread->tid));
	if (!--thread->process->thread_count)
		process_free(thread->process);
	thread_drop_snapshot(thread);
	feature_states_clear(&thread->feature_states);
	copies_clear(&thread->stream.copies);
	g_free(thread);
}

long thread_find_call(struct thread *thread, const struct regs *regs)
{
	long call = syscalls_interrupted(regs), before = thread->stop.interrupted_call;

	thread->stop.interrupted_call = call == SYS_restart_syscall && before > 0 ? before : call;
	return thread->stop.interrupted_call;
}
