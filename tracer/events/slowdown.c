/*
 * The price of a probe is measured in a loop with warm caches, and a real program pays more. When
 * it is slowed tenfold, an error of a tenth in the price would hide all of its own time. So the
 * price is used only while the probes are few; after that, samples show where the time goes.
 */
#include "tracer/events/slowdown.h"

#include <sys/syscall.h>

#include "tracer/events/samples.h"

enum {
	WORTH_SAMPLING_NS = 5000000,
	HZ = 997,
	ENOUGH_SAMPLED_NS = 25000000,
	MOST_SAMPLED_THREADS = 512,
};

void slowdown_start(struct process *process)
{
	proc_cpu_time(process->pid, &process->used);
}

static void add_cpu_time(struct run *run, struct process *process)
{
	struct cpu_time now;

	if (process->is_muted || !proc_cpu_time(process->pid, &now))
		return;
	run->cost.used.all_ns += now.all_ns - process->used.all_ns;
	/* It is an estimate, which can fall. */
	now.kernel_ns = MAX(now.kernel_ns, process->used.kernel_ns);
	run->cost.used.kernel_ns += now.kernel_ns - process->used.kernel_ns;
	process->used = now;
}

void slowdown_on_thread_end(struct thread *thread)
{
	thread->run->cost.ended_ns += thread->stream.task.overhead_ns;
	if (thread->process->running_count == 1 && thread->space->has_traced)
		add_cpu_time(thread->run, thread->process);
}

uint64_t slowdown_cpu_ns(struct run *run)
{
	for (guint i = 0; i < run->spaces->len; i++) {
		const struct address_space *space = run->spaces->pdata[i];

		if (space->has_traced && space->threads->len)
			add_cpu_time(run, ((struct thread *)space->threads->pdata[0])->process);
	}
	return run->cost.used.all_ns;
}

/* What the probes have cost, at the price. */
static uint64_t find_priced_ns(const struct run *run)
{
	uint64_t overhead_ns = run->cost.ended_ns;
	g_autoptr(GPtrArray) threads = thread_list_all(run);

	for (guint i = 0; i < threads->len; i++)
		overhead_ns += ((struct thread *)threads->pdata[i])->stream.task.overhead_ns;
	/* With no clock, there are no durations for a thread's overhead to be taken out of. */
	if (run->prices.clock == CLOCK_BY_NOTHING)
		overhead_ns += 2 * stack_count(&run->calls) * run->prices.probe_ns;
	return overhead_ns - run->cost.stalls_ns;
}

static void open_first_event(void *unused G_GNUC_UNUSED)
{
	sampler_free(sampler_new(HZ, 0));
}

/* The kernel's first event takes it long enough for a busy server to fill its ring. */
static bool is_kernel_ready(struct run *run)
{
	struct cost *cost = &run->cost;

	if (run->has_program || !own_filter_allows(&run->own_filter, SYS_perf_event_open, NULL))
		return true;
	cost->warm_up = cost->warm_up ?: background_start(open_first_event, NULL);
	return background_is_done(cost->warm_up);
}

void slowdown_tick(struct run *run)
{
	struct cost *cost = &run->cost;

	if (cost->has_tried_sampling || run->options.timing == TIMING_NONE ||
	    g_hash_table_size(run->threads) > MOST_SAMPLED_THREADS ||
	    find_priced_ns(run) < WORTH_SAMPLING_NS || !is_kernel_ready(run))
		return;
	g_autoptr(GPtrArray) threads = thread_list_all(run);

	cost->has_tried_sampling = true;
	cost->unsampled_ns = find_priced_ns(run);
	for (guint i = 0; i < threads->len; i++) {
		if (!samples_start(threads->pdata[i], HZ, 0)) {
			g_clear_pointer(&run->sampler, sampler_free);
			return;
		}
	}
}

void slowdown_measure(struct run *run, struct stats *stats)
{
	const struct cost *cost = &run->cost;

	stats->stalls_ns = cost->stalls_ns;
	stats->busy_ns = cost->used.all_ns + cost->stalls_ns;
	if (run->catalog->needs.only_counts)
		stats->probes_ns = cost->in_probes_ns;
	else if (run->sampler && cost->in_probes_ns + cost->in_program_ns >= ENOUGH_SAMPLED_NS)
		stats->probes_ns = cost->unsampled_ns + cost->in_probes_ns;
	else
		stats->probes_ns = find_priced_ns(run);
}
