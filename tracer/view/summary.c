/* The summary view: adds up each function's calls, for the table at the end. */
#include "tracer/view/digest.h"
#include "tracer/view/histogram.h"
#include "tracer/view/summary_table.h"

struct tally {
	uint64_t total_ns;
	uint64_t self_ns;
	struct histogram durations;
	const struct function *function;
	const struct task *task;
};

struct thread {
	struct task task; /* a copy, for after the task has ended */
	GHashTable *tallies; /* by function; sparse, because threads may be many */
};

struct summary {
	struct digest digest;
	GPtrArray *tallies; /* owns them all */
	GPtrArray *by_index; /* unless split by thread */
	GPtrArray *threads;
};

static struct tally *tally_new(struct summary *summary, const struct function *function,
			       const struct task *task)
{
	struct tally *tally = g_new0(struct tally, 1);

	tally->function = function;
	tally->task = task;
	g_ptr_array_add(summary->tallies, tally);
	return tally;
}

static void tally_free(void *data)
{
	struct tally *tally = data;

	histogram_clear(&tally->durations);
	g_free(tally);
}

static inline void tally_add(struct tally *tally, const struct call *call, uint64_t end_ns)
{
	uint64_t duration_ns = call_duration(call, end_ns);

	if (!call->recursive)
		tally->total_ns += duration_ns;
	tally->self_ns += duration_ns - call->child_ns;
	histogram_add(&tally->durations, duration_ns);
}

static struct summary_row tally_to_row(const struct tally *tally)
{
	return (struct summary_row){
		.function = tally->function,
		.task = tally->task,
		.calls = tally->durations.count,
		.total_ns = tally->total_ns,
		.self_ns = tally->self_ns,
		.p50_ns = histogram_percentile(&tally->durations, 50),
		.p99_ns = histogram_percentile(&tally->durations, 99),
		.max_ns = tally->durations.max,
	};
}

static struct thread *thread_of(struct summary *summary, struct task *task)
{
	if (task->view)
		return task->view;

	struct thread *thread = g_new(struct thread, 1);

	*thread = (struct thread){ *task, g_hash_table_new(NULL, NULL) };
	g_ptr_array_add(summary->threads, thread);
	task->view = thread;
	return thread;
}

static void thread_free(void *data)
{
	struct thread *thread = data;

	g_clear_pointer(&thread->tallies, g_hash_table_unref);
	g_free(thread);
}

static void summary_leave(struct sink *sink, struct task *task G_GNUC_UNUSED,
			  const struct call *call, uint64_t end_ns, enum how how G_GNUC_UNUSED)
{
	struct summary *summary = (struct summary *)sink;
	uint32_t index = call->function->index;

	if (call->was_open)
		return;
	if (index >= summary->by_index->len)
		g_ptr_array_set_size(summary->by_index, index + 1);
	if (!summary->by_index->pdata[index])
		summary->by_index->pdata[index] = tally_new(summary, call->function, NULL);
	tally_add(summary->by_index->pdata[index], call, end_ns);
}

static void summary_leave_per_thread(struct sink *sink, struct task *task, const struct call *call,
				     uint64_t end_ns, enum how how G_GNUC_UNUSED)
{
	if (call->was_open)
		return;

	struct summary *summary = (struct summary *)sink;
	struct thread *thread = thread_of(summary, task);
	struct tally *tally = g_hash_table_lookup(thread->tallies, call->function);

	if (!tally) {
		tally = tally_new(summary, call->function, &thread->task);
		g_hash_table_insert(thread->tallies, (void *)call->function, tally);
	}
	tally_add(tally, call, end_ns);
}

static void summary_task_end(struct sink *sink G_GNUC_UNUSED, struct task *task)
{
	struct thread *thread = g_steal_pointer(&task->view);

	if (!thread)
		return;
	/* A thread is usually named after it has started. */
	thread->task = *task;
	g_clear_pointer(&thread->tallies, g_hash_table_unref);
}

static void summary_finish(struct sink *sink, const struct stats *stats)
{
	struct summary *summary = (struct summary *)sink;
	g_autoptr(GArray) rows = g_array_new(false, false, sizeof(struct summary_row));

	for (unsigned i = 0; i < summary->tallies->len; i++) {
		struct summary_row row = tally_to_row(summary->tallies->pdata[i]);

		g_array_append_val(rows, row);
	}
	summary_table_print(summary->digest.output, &summary->digest.options, rows);
	digest_finish(&summary->digest, stats);
}

static void summary_free(struct sink *sink)
{
	struct summary *summary = (struct summary *)sink;

	if (!summary)
		return;
	g_ptr_array_unref(summary->tallies);
	g_ptr_array_unref(summary->by_index);
	g_ptr_array_unref(summary->threads);
	digest_clear(&summary->digest);
	g_free(summary);
}

struct sink *summary_new(struct output *output, const struct view_options *options)
{
	struct summary *summary = g_new0(struct summary, 1);
	struct sink *sink = &summary->digest.sink;

	digest_init(&summary->digest, output, options, false);
	sink->leave = options->per_thread ? summary_leave_per_thread : summary_leave;
	sink->task_end = summary_task_end;
	sink->finish = summary_finish;
	sink->free = summary_free;
	summary->tallies = g_ptr_array_new_with_free_func(tally_free);
	summary->by_index = g_ptr_array_new();
	summary->threads = g_ptr_array_new_with_free_func(thread_free);
	return sink;
}
