/* -F: outside the focus, probes return at once. Threads keep their own gates; see GATE_STUCK. */
#include "tracer/feature/options.h"
#include "tracer/patch/position.h"
#include "tracer/state/thread.h"

enum {
	BYTES_WORTH_A_PAUSE = 2000 * SLOT_SIZE /* of needless records, from one tick to the next */
};

struct gate {
	struct feature feature;
	bool has_met_go; /* a program comes before its libraries, so those have no gate either */
};

struct gated_thread {
	uint64_t head; /* at the latest tick */
	uint64_t gate;
};

static void on_module(struct feature *feature, struct module *module)
{
	((struct gate *)feature)->has_met_go |= module->image->code.is_go;
}

static void adjust_plan(struct feature *feature, struct routine *routine,
			struct plan_request *request)
{
	struct gate *gate = (struct gate *)feature;

	/* A goroutine may be in the focus with no call open, and any thread may resume it. */
	if (gate->has_met_go)
		request->gating = GATING_NONE;
	else if (routine->match.is_focus && request->coverage == COVER_CALLS)
		request->gating = GATING_OPENS;
	else
		request->gating = routine->is_hooked ? GATING_PASSES : GATING_WAITS;
}

/* A stack that is suspended may be in the focus, and any thread may resume it. */
static bool is_outside_focus(const struct thread *thread)
{
	const struct pairing *pairing = &thread->stream.pairing;
	const struct frame *top = stack_top(pairing->stack);

	return thread->stream.ring && thread->space->phase == PHASE_TRACING &&
	       !thread->space->owes_open_calls && !thread->stop.snapshot &&
	       !(top && top->is_in_focus) && !suspended_any(pairing->suspended);
}

static void tick(struct feature *feature, struct run *run, uint64_t now_ns G_GNUC_UNUSED)
{
	for (guint i = 0; i < run->active->len; i++) {
		struct thread *thread = run->active->pdata[i];

		if (!thread->space || !thread->stream.ring)
			continue;
		struct gated_thread *state = FEATURE_STATE(feature, thread, struct gated_thread),
				    before = *state;
		const volatile struct ring_header *header = thread->stream.ring->header;

		*state = (struct gated_thread){ header->head, header->gate };
		if (state->gate && state->gate == before.gate &&
		    state->head - before.head > BYTES_WORTH_A_PAUSE &&
		    thread->stop.state == THREAD_RUNNING && is_outside_focus(thread))
			tracee_interrupt(thread->tid);
	}
}

/* In the recorder, it may have opened the gate and not yet written its record. */
static void on_pause(struct feature *feature G_GNUC_UNUSED, struct thread *thread,
		     const struct regs *regs)
{
	if (!is_outside_focus(thread) || ring_has_records(thread->stream.ring))
		return;
	if (!position_recorder(thread->space->injected, regs_pc(regs)))
		thread->stream.ring->header->gate = 0;
}

static void free_gate(struct feature *feature)
{
	g_free(feature);
}

feature_adder gate_feature_add;

bool gate_feature_add(struct catalog *catalog, const struct feature_options *options,
		      GError **error G_GNUC_UNUSED)
{
	struct gate gate = { .feature = { .on_module = on_module,
					  .free = free_gate,
					  .adjust_plan = adjust_plan,
					  .tick = tick,
					  .on_pause = on_pause } };

	/* Allocations count outside the focus too. Methods and system calls cannot open it. */
	if (options->has_focus && !options->has_syscall_focus && !options->heap &&
	    !options->runtime)
		features_add(&catalog->features, g_memdup2(&gate, sizeof(gate)));
	return true;
}
