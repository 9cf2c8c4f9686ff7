#include "tracer/trace/pair/burst.h"

bool burst_is_all_shown(const struct burst *burst)
{
	const struct frame *top = stack_top(burst->pairing->stack);

	return top ? top->is_shown && top->call.depth + 1 < burst->calls->max_depth
		   : !burst->calls->needs_focus && burst->calls->max_depth;
}

static void begin(struct burst *burst, uint32_t most_frames)
{
	const struct stack *stack = burst->pairing->stack;
	const struct frame *top = stack_top(stack);

	burst->latest = (struct burst_moment){ 0, burst->pairing->task->overhead_ns };
	burst->last = burst->frames +
		      MIN(MIN(most_frames, BURST_DEPTH - 1), STACK_MAX_DEPTH - stack->len);
	burst->frames[0].return_address = top ? top->return_address : 0;
	burst->frames[0].sp = top ? top->sp : UINT64_MAX;
}

void burst_begin(struct burst *burst)
{
	const struct frame *top = stack_top(burst->pairing->stack);

	begin(burst, burst->calls->max_depth - (top ? top->call.depth + 1 : 0));
	burst->overhead_mask = burst->calls->wants_raw_times ? 0 : UINT64_MAX;
	burst->closed = burst->root_overhead_ns = burst->frames[0].child_ns = 0;
	burst->frames[0].view = top ? top->call.view : 0;
}

static inline void pass_time(struct burst *burst, struct burst_moment moment)
{
	struct pairing *pairing = burst->pairing;

	/* One return ends a whole chain of tail calls, at one time. */
	if (burst->rate && moment.overhead_ns != pairing->task->overhead_ns)
		pairing->now_ns =
			pairing_next_time(pairing->now_ns, burst_time_of(burst, moment.ticks));
	pairing->task->overhead_ns = moment.overhead_ns;
}

G_ALWAYS_INLINE static inline struct frame *
push(struct burst *burst, const struct burst_frame *from, struct calls *calls)
{
	struct pairing *pairing = burst->pairing;

	pass_time(burst, from->start);
	calls->entering_sp = from->sp;
	calls->entering_return_address = from->return_address;
	struct frame *frame = stack_push(pairing->stack, calls, pairing->task,
					 from->routine->function, pairing->now_ns, false);

	frame->sp = from->sp;
	frame->return_address = from->return_address;
	frame->is_runtime = from->routine->way == BURST_RUNTIME;
	return frame;
}

static void catch_up(struct burst *burst)
{
	if (burst->rate && burst->latest.ticks)
		pairing_stamp(burst->pairing, burst_time_of(burst, burst->latest.ticks));
	burst->pairing->task->overhead_ns = burst->latest.overhead_ns;
}

void burst_end(struct burst *burst, const struct burst_frame *top)
{
	struct calls *calls = burst->calls;
	struct frame *parent = stack_top(burst->pairing->stack);
	struct sink *sink = calls->sink;
	struct sink deaf = { .ignores_recursion = sink->ignores_recursion };

	if (parent) {
		parent->call.child_ns += burst->frames[0].child_ns;
	} else {
		calls->root_ns += burst->frames[0].child_ns;
		calls->overhead_ns += burst->root_overhead_ns;
	}
	calls->last_id += burst->closed;
	calls->sink = &deaf;
	for (const struct burst_frame *from = burst->frames + 1; from <= top; from++) {
		struct frame *frame = push(burst, from, calls);

		frame->call.child_ns = from->child_ns;
		frame->call.view = from->view;
	}
	calls->sink = sink;
	catch_up(burst);
}

static inline bool open_plainly(void *context, struct burst_frame *frame)
{
	struct burst *burst = context;

	push(burst, frame, burst->calls);
	return true;
}

static inline void close_plainly(void *context, struct burst_frame *frame G_GNUC_UNUSED,
				 struct burst_moment end)
{
	struct burst *burst = context;
	struct pairing *pairing = burst->pairing;

	pass_time(burst, end);
	stack_pop(pairing->stack, burst->calls, pairing->task, pairing->now_ns, HOW_RETURN);
}

void burst_pair_plainly(struct burst *burst)
{
	begin(burst, BURST_DEPTH);
	burst_run(burst, (struct burst_hooks){ open_plainly, close_plainly }, burst);
	catch_up(burst);
}
