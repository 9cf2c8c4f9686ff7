/* The summary view: adds up each function's calls, for the table at the end. */
#include "tracer/trace/detail.h"
#include "tracer/trace/pair/burst.h"
#include "tracer/view/end_report.h"
#include "tracer/view/summary/histogram.h"
#include "tracer/view/summary/line_table.h"
#include "tracer/view/summary/summary_table.h"
#include "tracer/view/text/line_times.h"
#include "tracer/view/text/rough.h"

enum {
	MOST_GROUPS = 100000
};

struct function_totals {
	uint64_t total_ns;
	uint64_t self_ns;
	uint64_t overhead_ns; /* what has been taken out of the total */
	uint64_t burst; /* the last that called it */
	uint64_t open_count; /* in that burst, and one more if it was open before */
	struct histogram durations;
	const struct function *function;
	const struct task *task;
	const char *group; /* the tokens of its value, or NULL */
	struct waits waits; /* in the total */
	uint64_t self_waits_ns;
	bool has_waits;
	uint64_t counted; /* the rest is for a sampled profile */
	uint64_t self_samples;
	uint64_t total_samples;
	uint64_t last_stack; /* that it was in, so that recursion adds to its total once */
};

struct thread {
	struct task task; /* a copy, for after the task has ended */
	GHashTable *by_function; /* struct function_totals; sparse, because threads may be many */
};

struct summary {
	struct end_report report;
	GPtrArray *all_totals; /* owns them all */
	GPtrArray *by_index; /* unless split by thread */
	GPtrArray *threads;
	uint64_t burst_count;
	bool is_sampled;
	uint64_t stack_count;
	uint64_t sampled_ns;
	GHashTable *line_set; /* owns them */
	GPtrArray *lines;
	GHashTable *groups; /* a row with no group and some tokens, to the row for that group */
	bool has_more_groups;
};

static struct function_totals *totals_new(struct summary *summary, const struct function *function,
					  const struct task *task)
{
	struct function_totals *totals = g_new0(struct function_totals, 1);

	totals->function = function;
	totals->task = task;
	g_ptr_array_add(summary->all_totals, totals);
	return totals;
}

static void totals_free(void *data)
{
	struct function_totals *totals = data;

	histogram_clear(&totals->durations);
	g_free(totals);
}

static inline void totals_add_times(struct function_totals *totals, struct burst_times times,
				    uint64_t child_ns, bool is_recursive)
{
	if (G_LIKELY(!is_recursive)) {
		totals->total_ns += times.duration_ns;
		totals->overhead_ns += times.overhead_ns;
	}
	totals->self_ns += times.duration_ns - child_ns;
	histogram_add(&totals->durations, times.duration_ns);
}

static void totals_add(struct function_totals *totals, const struct call *call, uint64_t end_ns)
{
	totals_add_times(totals,
			 (struct burst_times){ call_duration(call, end_ns), call->overhead_ns },
			 call->child_ns, call->recursive);
	if (!call->has_waits)
		return;
	totals->has_waits = true;
	totals->self_waits_ns += waits_sum(call_own_waits(call));
	if (!call->recursive)
		waits_add(&totals->waits, call->waits);
}

static struct summary_row totals_to_row(const struct function_totals *totals, bool is_sampled)
{
	bool is_rough =
		rough_if_timed(totals->total_ns, totals->overhead_ns, totals->durations.count);

	return (struct summary_row){
		.function = totals->function,
		.task = totals->task,
		.group = totals->group,
		.calls = totals->function->is_inlined ? 0
						      : totals->durations.count + totals->counted,
		.total_ns = totals->total_ns,
		.self_ns = totals->self_ns,
		.p50_ns = histogram_percentile(&totals->durations, 50),
		.p99_ns = histogram_percentile(&totals->durations, 99),
		.max_ns = totals->durations.max,
		.waits = totals->waits,
		.self_waits_ns = totals->self_waits_ns,
		.has_waits = totals->has_waits,
		.samples = totals->self_samples,
		.is_self_rough = is_sampled ? rough_if_sampled(totals->self_samples) : is_rough,
		.is_total_rough = is_sampled ? rough_if_sampled(totals->total_samples) : is_rough,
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

	g_clear_pointer(&thread->by_function, g_hash_table_unref);
	g_free(thread);
}

static inline struct function_totals *shared_totals(struct summary *summary,
						    const struct function *function)
{
	if (function->index >= summary->by_index->len)
		g_ptr_array_set_size(summary->by_index, (int)function->index + 1);
	void **totals = &summary->by_index->pdata[function->index];

	return *totals ?: (*totals = totals_new(summary, function, NULL));
}

static struct function_totals *totals_of(struct summary *summary, struct task *task,
					 const struct function *function)
{
	if (!summary->report.options.per_thread)
		return shared_totals(summary, function);
	struct thread *thread = thread_of(summary, task);
	struct function_totals *totals = g_hash_table_lookup(thread->by_function, function);

	if (!totals) {
		totals = totals_new(summary, function, &thread->task);
		g_hash_table_insert(thread->by_function, (void *)function, totals);
	}
	return totals;
}

static void summary_leave(struct sink *sink, struct task *task G_GNUC_UNUSED,
			  const struct call *call, uint64_t end_ns, enum how how G_GNUC_UNUSED)
{
	if (!call->was_open)
		totals_add(shared_totals((struct summary *)sink, call->function), call, end_ns);
}

struct counting {
	struct burst *burst;
	struct function_totals **by_index;
	uint32_t count;
	uint64_t number;
};

static inline bool tally_open(void *context, struct burst_frame *frame)
{
	const struct counting *tally = context;
	uint32_t index = frame->routine->index;
	struct function_totals *totals = index < tally->count ? tally->by_index[index] : NULL;

	if (G_UNLIKELY(!totals))
		return false;
	if (G_UNLIKELY(totals->burst != tally->number)) {
		totals->burst = tally->number;
		totals->open_count = stack_holds(tally->burst->pairing->stack, totals->function);
	}
	totals->open_count++;
	frame->view = (uintptr_t)totals;
	return true;
}

static inline void tally_close(void *context, struct burst_frame *frame, struct burst_moment end)
{
	struct function_totals *totals = (struct function_totals *)frame->view;
	struct burst_times times = burst_settle(((struct counting *)context)->burst, frame, end);

	totals_add_times(totals, times, frame->child_ns, --totals->open_count);
}

static void summary_burst(struct sink *sink, struct burst *burst)
{
	struct summary *summary = (struct summary *)sink;
	struct counting tally = { burst, (struct function_totals **)summary->by_index->pdata,
				  summary->by_index->len, ++summary->burst_count };

	burst_begin(burst);
	burst_end(burst, burst_run(burst, (struct burst_hooks){ tally_open, tally_close }, &tally));
}

static void summary_leave_per_thread(struct sink *sink, struct task *task, const struct call *call,
				     uint64_t end_ns, enum how how G_GNUC_UNUSED)
{
	if (!call->was_open)
		totals_add(totals_of((struct summary *)sink, task, call->function), call, end_ns);
}

static void summary_leave_in_group(struct sink *sink, struct task *task, const struct call *call,
				   uint64_t end_ns, enum how how G_GNUC_UNUSED)
{
	struct summary *summary = (struct summary *)sink;
	const char *group = detail_find(task->detail, "group");

	if (call->was_open)
		return;
	struct function_totals *plain = totals_of(summary, task, call->function), *totals = NULL;

	if (group) {
		GString *key = g_string_new_len((const char *)&plain, sizeof(void *));
		g_autoptr(GBytes) bytes = g_string_free_to_bytes(
			g_string_append_len(key, group, detail_skip(group) - group));

		totals = g_hash_table_lookup(summary->groups, bytes);
		if (!totals && g_hash_table_size(summary->groups) < MOST_GROUPS) {
			totals = totals_new(summary, plain->function, plain->task);
			totals->group =
				(const char *)g_bytes_get_data(bytes, NULL) + sizeof(void *);
			g_hash_table_insert(summary->groups, g_steal_pointer(&bytes), totals);
		}
		summary->has_more_groups |= !totals;
	}
	totals_add(totals ?: plain, call, end_ns);
}

static void summary_count(struct sink *sink, struct task *task,
			  const struct function *caller G_GNUC_UNUSED,
			  const struct function *callee, uint64_t calls)
{
	struct summary *summary = (struct summary *)sink;

	summary->is_sampled = true;
	totals_of(summary, task, callee)->counted += calls;
}

static void summary_sample(struct sink *sink, struct task *task, const struct sample *sample)
{
	struct summary *summary = (struct summary *)sink;
	const struct function *innermost = sample->frames[sample->depth - 1].function;
	struct function_totals *totals = totals_of(summary, task, innermost);
	struct line_time *line = line_times_add(summary->line_set, innermost, sample);

	summary->is_sampled = true;
	summary->stack_count++;
	summary->sampled_ns += sample->ns;
	totals->self_ns += sample->ns;
	totals->self_samples += sample->count;
	if (line)
		g_ptr_array_add(summary->lines, line);
	for (uint32_t i = 0; i < sample->depth; i++) {
		if (sample->frames[i].function->is_untraced)
			continue;
		totals = totals_of(summary, task, sample->frames[i].function);
		if (totals->last_stack == summary->stack_count)
			continue;
		totals->last_stack = summary->stack_count;
		totals->total_ns += sample->ns;
		totals->total_samples += sample->count;
	}
}

static void summary_task_end(struct sink *sink G_GNUC_UNUSED, struct task *task)
{
	struct thread *thread = g_steal_pointer(&task->view);

	if (!thread)
		return;
	/* A thread is usually named after it has started. */
	thread->task = *task;
	g_clear_pointer(&thread->by_function, g_hash_table_unref);
}

static void summary_finish(struct sink *sink, const struct stats *stats)
{
	struct summary *summary = (struct summary *)sink;
	g_autoptr(GArray) rows = g_array_new(false, false, sizeof(struct summary_row));

	summary->is_sampled |= stats->sample_hz;
	for (unsigned i = 0; i < summary->all_totals->len; i++) {
		struct summary_row row =
			totals_to_row(summary->all_totals->pdata[i], summary->is_sampled);

		if (row.calls || !summary->report.options.has_groups)
			g_array_append_val(rows, row);
	}
	if (summary->has_more_groups)
		summary->report.options.warn(
			"there are over 100,000 groups, so the later ones share a row with none");
	summary_table_print(summary->report.output, &summary->report.options, rows,
			    summary->is_sampled);
	line_table_print(summary->report.output, &summary->report.options, summary->lines,
			 summary->sampled_ns);
	end_report_finish(&summary->report, stats);
}

static void summary_free(struct sink *sink)
{
	struct summary *summary = (struct summary *)sink;

	if (!summary)
		return;
	g_ptr_array_unref(summary->all_totals);
	g_ptr_array_unref(summary->by_index);
	g_ptr_array_unref(summary->threads);
	g_ptr_array_unref(summary->lines);
	g_hash_table_unref(summary->groups);
	g_hash_table_unref(summary->line_set);
	end_report_clear(&summary->report);
	g_free(summary);
}

struct sink *summary_new(struct output *output, const struct view_options *options)
{
	struct summary *summary = g_new0(struct summary, 1);
	struct sink *sink = &summary->report.sink;

	end_report_init(&summary->report, output, options, false);
	sink->leave = options->per_thread ? summary_leave_per_thread : summary_leave;
	sink->burst = options->per_thread ? NULL : summary_burst;
	if (options->has_groups) {
		sink->leave = summary_leave_in_group;
		sink->burst = NULL;
	}
	summary->groups = g_hash_table_new_full(g_bytes_hash, g_bytes_equal,
						(GDestroyNotify)g_bytes_unref, NULL);
	sink->count = summary_count;
	sink->sample = summary_sample;
	sink->task_end = summary_task_end;
	sink->finish = summary_finish;
	sink->free = summary_free;
	summary->all_totals = g_ptr_array_new_with_free_func(totals_free);
	summary->by_index = g_ptr_array_new();
	summary->threads = g_ptr_array_new_with_free_func(thread_free);
	summary->line_set = line_times_new();
	summary->lines = g_ptr_array_new();
	return sink;
}
