#include "tracer/events/samples.h"

#include <errno.h>
#include <string.h>
#include <sys/syscall.h>

#include "tracer/patch/position.h"
#include "tracer/target/proc/memory.h"
#include "tracer/target/trampoline.h"

/*
 * The processor runs the call and a short body alongside a counting probe, so one in so many of the
 * probe's samples goes to the function. In a loop of empty calls that gives their untraced time.
 */
#define OVERLAP 3

bool samples_prepare(struct run *run, unsigned hz, unsigned stack_size)
{
	if (!own_filter_allows(&run->own_filter, SYS_perf_event_open, NULL)) {
		errno = EPERM;
		return false;
	}
	if (!run->sampler)
		run->sampler = sampler_new(hz, stack_size);
	return true;
}

bool samples_start(struct thread *thread, unsigned hz, unsigned stack_size)
{
	return samples_prepare(thread->run, hz, stack_size) &&
	       (sampler_add(thread->run->sampler, thread->tid) || errno == ESRCH);
}

/*
 * Probes also slow the code around them, by its jumps, its caches and the work that it can no
 * longer overlap. On real programs that comes to about a fifth of their own time, but never to most
 * of its; and code that runs long after the last probe is not slowed at all.
 */
static void count_sample(struct thread *thread, uint64_t ns, bool is_in_probe)
{
	struct cost *cost = &thread->run->cost;
	uint64_t *effect_ns = &thread->stream.side_effect_ns;
	uint64_t probes_ns = is_in_probe ? ns : MIN(*effect_ns, ns * 2 / 5);

	*effect_ns = is_in_probe ? MIN(*effect_ns + ns / 5, 2 * ns) : *effect_ns - probes_ns;
	cost->in_probes_ns += probes_ns;
	cost->in_program_ns += ns - probes_ns;
}

/* A stub borrows the link register, where there is one, and keeps it at the stack pointer. */
static void restore_link(struct cpu_sample *sample)
{
	uint64_t *link = &sample->regs[regs_columns.return_address];

	if (regs_columns.return_address == regs_columns.pc)
		return;
	if (sample->stack_size >= sizeof(*link))
		memcpy(link, sample->stack, sizeof(*link));
	else
		memory_peek(sample->tid, sample->regs[regs_columns.sp], link, sizeof(*link));
}

void samples_take(struct thread *thread, struct cpu_sample *sample)
{
	const struct injected *injected = thread->space->injected;
	struct run *run = thread->run;
	uint64_t *pc = &sample->regs[regs_columns.pc];
	struct position position = position_of(injected, *pc);
	bool is_in_recorder = !position.stub && position_recorder(injected, *pc);
	bool is_in_probe = is_in_recorder || (position.stub && position.mark->in_probe);

	/* ctrace has borrowed the thread for a system call of its own. */
	if (*pc - injected->trampoline < trampoline_size)
		return;
	if (!sample->is_in_kernel)
		count_sample(thread, sample->ns, is_in_probe);
	if (is_in_recorder || (is_in_probe && ++run->cost.in_stubs % OVERLAP))
		return;
	size_t pushed = position.stub ? position.mark->pushed : 0,
	       skipped = MIN(pushed, sample->stack_size);

	if (pushed)
		restore_link(sample);
	*pc = position.addr;
	sample->regs[regs_columns.sp] += pushed;
	sample->stack = skipped ? sample->stack + skipped : sample->stack;
	sample->stack_size -= skipped;
	FEATURES_CALL(run->features, on_sample, thread, sample);
}

void samples_drain(struct run *run)
{
	struct cpu_sample sample;

	while (run->sampler && sampler_next(run->sampler, &sample)) {
		struct thread *thread = thread_find(run, sample.tid);

		if (thread && thread->space && thread->space->has_traced &&
		    !thread->process->is_muted)
			samples_take(thread, &sample);
	}
}
