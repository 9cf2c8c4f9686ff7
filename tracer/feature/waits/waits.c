/* --waits: keeps each thread's time off the processor, from the kernel's records of its switches.
 */
#include <errno.h>
#include <inttypes.h>
#include <sys/syscall.h>

#include "tracer/feature/options.h"
#include "tracer/state/thread.h"

struct waiting {
	struct feature feature;
	struct sampler *switches; /* NULL until the run starts, or if they are refused */
	int refusal; /* as an errno; system calls then stand in for the switches */
	uint64_t drained_ns; /* every switch before this has been given to its thread */
};

struct waiting_thread {
	GArray *pending; /* struct cpu_switch, in order */
	guint next;
	enum cpu_state state;
	uint64_t since_ns;
	struct waits all; /* since its last event, with the waits for ctrace */
	uint64_t stalled_ns; /* the stream's, at that event */
};

static struct waiting_thread *state_of(const struct feature *feature, struct thread *thread)
{
	struct waiting_thread *state = FEATURE_STATE(feature, thread, struct waiting_thread);

	if (!state->pending) {
		state->pending = g_array_new(false, false, sizeof(struct cpu_switch));
		state->since_ns = thread->stream.born_ns;
		state->state =
			((const struct waiting *)feature)->refusal ? CPU_RUNNING : CPU_BLOCKED;
	}
	return state;
}

static void drain(struct waiting *waiting, struct run *run)
{
	struct cpu_switch change;

	waiting->drained_ns = clock_now(&run->clock);
	while (waiting->switches && sampler_next_switch(waiting->switches, &change)) {
		struct thread *thread = thread_find(run, change.tid);

		if (!thread || !thread->space)
			continue;
		struct waiting_thread *state = state_of(&waiting->feature, thread);
		guint at = state->pending->len;

		while (at > state->next &&
		       g_array_index(state->pending, struct cpu_switch, at - 1).ts_ns >
			       change.ts_ns)
			at--;
		g_array_insert_val(state->pending, at, change);
	}
}

static void pass_time(struct waiting_thread *state, uint64_t now_ns)
{
	uint64_t ns = now_ns - MIN(now_ns, state->since_ns);

	if (state->state != CPU_RUNNING)
		*(state->state == CPU_BLOCKED ? &state->all.blocked_ns : &state->all.runnable_ns) +=
			ns;
	state->since_ns += ns;
}

static void advance(struct waiting_thread *state, uint64_t now_ns)
{
	const struct cpu_switch *changes = (const struct cpu_switch *)state->pending->data;

	for (; state->next < state->pending->len && changes[state->next].ts_ns <= now_ns;
	     state->next++) {
		pass_time(state, changes[state->next].ts_ns);
		state->state = changes[state->next].state;
	}
	pass_time(state, now_ns);
	if (state->next > state->pending->len / 2) {
		g_array_remove_range(state->pending, 0, state->next);
		state->next = 0;
	}
}

/* A duration leaves out the waits for ctrace, in which the kernel sees a blocked thread. */
static void on_time(struct feature *feature, struct thread *thread, uint64_t now_ns)
{
	struct waiting *waiting = (struct waiting *)feature;
	struct waiting_thread *state = state_of(feature, thread);
	struct waits *waited = &thread->stream.task.waited;

	if (now_ns > waiting->drained_ns)
		drain(waiting, thread->run);
	advance(state, now_ns);
	uint64_t stalled_ns = waiting->refusal ? 0 : thread->stream.stalled_ns - state->stalled_ns;
	uint64_t blocked_ns = state->all.blocked_ns - MIN(stalled_ns, state->all.blocked_ns);

	waits_add(waited, (struct waits){ blocked_ns, state->all.runnable_ns });
	state->all = (struct waits){ 0 };
	state->stalled_ns = thread->stream.stalled_ns;
}

static void on_syscall(struct feature *feature, struct thread *thread,
		       uint64_t number G_GNUC_UNUSED, uint64_t sp G_GNUC_UNUSED)
{
	state_of(feature, thread)->state = CPU_BLOCKED;
}

static void on_open_syscall(struct feature *feature, struct thread *thread, uint64_t number,
			    const struct regs *regs)
{
	on_syscall(feature, thread, number, regs_sp(regs));
}

static void on_result(struct feature *feature, struct thread *thread, int64_t result G_GNUC_UNUSED,
		      uint64_t sp G_GNUC_UNUSED)
{
	state_of(feature, thread)->state = CPU_RUNNING;
}

static void start(struct feature *feature, struct run *run G_GNUC_UNUSED)
{
	struct waiting *waiting = (struct waiting *)feature;

	if (!waiting->refusal)
		waiting->switches = sampler_new_for_switches();
}

static void on_adopt(struct feature *feature, struct thread *thread)
{
	struct waiting *waiting = (struct waiting *)feature;

	state_of(feature, thread)->since_ns = clock_now(&thread->run->clock);
	if (!waiting->switches || sampler_add(waiting->switches, thread->tid) || errno == ESRCH)
		return;
	state_of(feature, thread)->state = CPU_RUNNING;
	thread->stream.task.has_waits = false;
	omissions_add(thread->run->catalog->omissions, "the waits of some threads are unknown: %s",
		      g_strerror(errno));
}

/* A thread that switches often and calls nothing would otherwise pile them up. */
static void tick(struct feature *feature, struct run *run, uint64_t now_ns G_GNUC_UNUSED)
{
	struct waiting *waiting = (struct waiting *)feature;
	g_autoptr(GPtrArray) threads = thread_list_all(run);

	drain(waiting, run);
	for (guint i = 0; i < threads->len; i++) {
		struct thread *thread = threads->pdata[i];

		if (!thread->stream.ring || !ring_has_records(thread->stream.ring))
			advance(state_of(feature, thread), waiting->drained_ns);
	}
}

static void on_thread_end(struct feature *feature, struct thread *thread)
{
	on_time(feature, thread, clock_now(&thread->run->clock));
	g_array_unref(state_of(feature, thread)->pending);
}

static void report(struct feature *feature, struct run *run)
{
	const struct waiting *waiting = (struct waiting *)feature;
	uint64_t lost = waiting->switches ? sampler_lost(waiting->switches) : 0;

	if (waiting->refusal)
		omissions_add(
			run->catalog->omissions,
			"perf events were refused (%s), so all time in system calls counts as blocked, and none as runnable",
			g_strerror(waiting->refusal));
	if (lost)
		omissions_add(
			run->catalog->omissions,
			"%" PRIu64
			" context switches were lost to a full buffer, so some waits are wrong",
			lost);
}

static void free_waiting(struct feature *feature)
{
	sampler_free(((struct waiting *)feature)->switches);
	g_free(feature);
}

/* It must be known before anything is planned. Returns an errno, or 0. */
static int try_switches(void)
{
	struct own_filter filter;

	own_filter_learn(&filter);
	if (!own_filter_allows(&filter, SYS_perf_event_open, NULL))
		return EPERM;
	struct sampler *trial = sampler_new_for_switches();
	int code = sampler_add(trial, 0) ? 0 : errno;

	sampler_free(trial);
	return code;
}

feature_adder waits_feature_add;

bool waits_feature_add(struct catalog *catalog, const struct feature_options *options,
		       GError **error G_GNUC_UNUSED)
{
	if (!options->waits)
		return true;
	struct waiting *waiting = g_new(struct waiting, 1);

	*waiting = (struct waiting){ .feature = { .free = free_waiting,
						  .on_time = on_time,
						  .on_adopt = on_adopt,
						  .on_thread_end = on_thread_end,
						  .start = start,
						  .tick = tick,
						  .report = report },
				     .refusal = try_switches() };
	if (waiting->refusal) {
		waiting->feature.on_syscall = on_syscall;
		waiting->feature.on_open_syscall = on_open_syscall;
		waiting->feature.on_result = on_result;
		catalog->needs.watches |= WATCH_CALLS;
	}
	catalog->needs.waits = true;
	features_add(&catalog->features, &waiting->feature);
	return true;
}
