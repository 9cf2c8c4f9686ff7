/* The summary view: adds up each function's calls, for the table at the end. */
#include <inttypes.h>
#include <signal.h>

#include "tracer/view/duration.h"
#include "tracer/view/footer.h"
#include "tracer/view/format.h"
#include "tracer/view/histogram.h"
#include "tracer/view/notice.h"
#include "tracer/view/summary_table.h"
#include "tracer/view/view.h"

/* Limited apart, so that a shell's many SIGPIPEs cannot crowd out a crash. */
enum {
	MAX_CRASHES = 16,
	MAX_KILLS = 4,
};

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
	struct sink sink;
	struct output *output;
	struct view_options options;
	GPtrArray *tallies; /* owns them all */
	GPtrArray *by_index; /* unless split by thread */
	GPtrArray *threads;
	GString *deaths; /* ready to print */
	uint64_t crashes;
	uint64_t kills;
	uint64_t unshown_deaths;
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

static void tally_add(struct tally *tally, const struct call *call, uint64_t end_ns)
{
	uint64_t duration_ns = duration_of(call, end_ns);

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

static void summary_enter(struct sink *sink G_GNUC_UNUSED, struct task *task G_GNUC_UNUSED,
			  struct call *call G_GNUC_UNUSED, const struct call *parent G_GNUC_UNUSED)
{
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

static bool dumps_core(int number)
{
	switch (number) {
	case SIGABRT:
	case SIGBUS:
	case SIGFPE:
	case SIGILL:
	case SIGQUIT:
	case SIGSEGV:
	case SIGSYS:
	case SIGTRAP:
	case SIGXCPU:
	case SIGXFSZ:
		return true;
	default:
		return false;
	}
}

static void summary_notice(struct sink *sink, struct task *task, const struct notice *notice)
{
	struct summary *summary = (struct summary *)sink;

	if (!notice_is_death(notice) || (summary->options.quiet && !summary->options.json))
		return;

	bool has_room = dumps_core(notice->signal) ? summary->crashes++ < MAX_CRASHES
						   : summary->kills++ < MAX_KILLS;

	if (!has_room) {
		summary->unshown_deaths++;
	} else if (summary->options.json) {
		notice_append_json(summary->deaths, task, notice);
	} else {
		g_autofree char *name = format_task(task);
		g_autofree char *prefix = g_strconcat("[", name, "] ", NULL);

		notice_append_text(summary->deaths, prefix, notice, summary->options.color);
	}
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

static bool summary_tick(struct sink *sink, uint64_t now_ns G_GNUC_UNUSED)
{
	return output_flush(((struct summary *)sink)->output);
}

static void summary_finish(struct sink *sink, const struct stats *stats)
{
	struct summary *summary = (struct summary *)sink;
	g_autoptr(GArray) rows = g_array_new(false, false, sizeof(struct summary_row));
	g_autofree char *omission = NULL;

	for (unsigned i = 0; i < summary->tallies->len; i++) {
		struct summary_row row = tally_to_row(summary->tallies->pdata[i]);

		g_array_append_val(rows, row);
	}
	summary_table_print(summary->output, &summary->options, rows);
	g_string_append(output_buffer(summary->output), summary->deaths->str);
	if (summary->unshown_deaths)
		omission = g_strdup_printf("%" PRIu64 " more processes were killed by signals",
					   summary->unshown_deaths);
	footer_print(summary->output, &summary->options, stats, omission);
}

static void summary_free(struct sink *sink)
{
	struct summary *summary = (struct summary *)sink;

	if (!summary)
		return;
	g_ptr_array_unref(summary->tallies);
	g_ptr_array_unref(summary->by_index);
	g_ptr_array_unref(summary->threads);
	g_string_free(summary->deaths, true);
	g_free(summary);
}

struct sink *summary_new(struct output *output, const struct view_options *options)
{
	struct summary *summary = g_new0(struct summary, 1);

	summary->sink = (struct sink){
		.enter = summary_enter,
		.leave = options->per_thread ? summary_leave_per_thread : summary_leave,
		.notice = summary_notice,
		.task_end = summary_task_end,
		.tick = summary_tick,
		.finish = summary_finish,
		.free = summary_free,
	};
	summary->output = output;
	summary->options = *options;
	summary->tallies = g_ptr_array_new_with_free_func(tally_free);
	summary->by_index = g_ptr_array_new();
	summary->threads = g_ptr_array_new_with_free_func(thread_free);
	summary->deaths = g_string_new(NULL);
	return &summary->sink;
}
