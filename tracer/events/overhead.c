#include "tracer/events/overhead.h"

#include <inttypes.h>

#include "tracer/catalog/functions.h"

enum {
	AVERAGE_OVER = 16,
	/* Breakpoints are named once they cost this much, and a hundredth of the trace. */
	NOTABLE_NS = 10000000,
	NOTABLE_SHARE = 100,
	MAX_NAMED = 5,
};

struct trap_cost {
	struct routine *routine;
	uint64_t hits;
	uint64_t ns;
};

static struct trap_cost *trap_cost_of(struct run *run, struct routine *routine)
{
	struct trap_cost *cost = g_hash_table_lookup(run->prices.traps, routine);

	if (!cost) {
		cost = g_new(struct trap_cost, 1);
		*cost = (struct trap_cost){ .routine = routine };
		g_hash_table_insert(run->prices.traps, routine, cost);
	}
	return cost;
}

void overhead_on_stop(struct thread *thread, uint64_t seen_ns)
{
	if (!thread->stream.stall.since_ns)
		thread->stream.stall.since_ns = MAX(seen_ns, thread->stream.pairing.now_ns);
}

void overhead_excuse(struct thread *thread, const struct regs *regs)
{
	if (syscalls_is_interrupted(regs))
		thread->stream.stall.since_ns = 0;
}

/*
 * Nothing records when the breakpoint was hit. The delay before ctrace saw it is taken to equal the
 * usual delay of a resume, but cannot have begun before the thread's last event.
 */
void overhead_on_trap(struct thread *thread, struct routine *routine, bool will_record)
{
	struct stall *stall = &thread->stream.stall;
	uint64_t known_ns = MAX(thread->stream.pairing.now_ns, stall->resumed_ns);
	uint64_t unseen_ns = stall->since_ns - MIN(known_ns, stall->since_ns);

	thread->run->stats.trap_hits++;
	stall->unseen_ns = MIN(unseen_ns, thread->run->prices.trap_exit_ns);
	stall->trapped_in = routine;
	stall->lasts_until_record = will_record;
	if (routine)
		trap_cost_of(thread->run, routine)->hits++;
}

void overhead_end_stall(struct thread *thread, uint64_t ts_ns)
{
	struct stall *stall = &thread->stream.stall;
	struct run *run = thread->run;
	uint64_t seen_ns = ts_ns - MIN(stall->since_ns, ts_ns);
	uint64_t cost_ns = seen_ns + stall->unseen_ns;

	if (stall->trapped_in) {
		uint64_t average_ns = run->prices.trap_exit_ns ?: seen_ns;

		run->prices.trap_exit_ns =
			(average_ns * (AVERAGE_OVER - 1) + MIN(seen_ns, 2 * average_ns)) /
			AVERAGE_OVER;
		trap_cost_of(run, stall->trapped_in)->ns += cost_ns;
		FEATURES_CALL(run->features, on_cost, thread, stall->trapped_in, cost_ns);
	}
	thread->stream.task.overhead_ns += cost_ns;
	thread->stream.stalled_ns += cost_ns;
	run->cost.stalls_ns += cost_ns;
	stall->resumed_ns = ts_ns;
	stall->since_ns = stall->unseen_ns = 0;
	stall->trapped_in = NULL;
	stall->lasts_until_record = false;
}

void overhead_on_resume(struct thread *thread)
{
	if (thread->stream.stall.since_ns && !thread->stream.stall.lasts_until_record)
		overhead_end_stall(thread, clock_now(&thread->run->clock));
	/* If another stop comes before the record, that one ends the stall. */
	thread->stream.stall.lasts_until_record = false;
}

static int costliest_first(const void *left, const void *right)
{
	const struct trap_cost *a = left, *b = right;

	return (a->ns < b->ns) - (a->ns > b->ns);
}

void overhead_name_traps(struct run *run)
{
	struct catalog *catalog = run->catalog;
	uint64_t elapsed_ns = clock_now(&run->clock) - run->clock.first.ns;
	g_autoptr(GList) all =
		g_list_sort(g_hash_table_get_values(run->prices.traps), costliest_first);
	unsigned named = 0;

	for (const GList *at = all; at && named++ < MAX_NAMED; at = at->next) {
		const struct trap_cost *cost = at->data;

		if (catalog->probe_mode == PROBES_AUTO &&
		    cost->ns > MAX(NOTABLE_NS, elapsed_ns / NOTABLE_SHARE))
			omissions_add(catalog->omissions,
				      "%" PRIu64
				      " breakpoint hits in %s slowed the program by %" PRIu64
				      " ms; --probe=jump would skip it",
				      cost->hits, functions_of(catalog, cost->routine)->name,
				      cost->ns / 1000000);
	}
}
