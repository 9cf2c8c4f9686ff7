#include "tracer/events/stream.h"

#include "tracer/events/drain.h"
#include "tracer/events/overhead.h"
#include "tracer/events/samples.h"
#include "tracer/events/slowdown.h"

void stream_end(struct thread *thread, enum how how)
{
	if (thread->stop.state == THREAD_ENDING)
		return;
	drain_thread(thread);
	samples_drain(thread->run);
	overhead_on_resume(thread);
	slowdown_on_thread_end(thread);
	FEATURES_CALL(thread->run->features, on_thread_end, thread);
	if (thread->stream.ring) {
		thread->run->stats.lost += directory_remove(
			pool_directory(thread->space->injected->pool), thread->stream.ring);
		thread->stream.ring->is_taken = false;
	}
	pairing_end(&thread->stream.pairing, clock_now(&thread->run->clock), how,
		    !--thread->process->running_count);
	thread_set_state(thread, THREAD_ENDING);
	g_ptr_array_remove_fast(thread->space->threads, thread);
	if (thread->stream.active_ns)
		g_ptr_array_remove_fast(thread->run->active, thread);
	thread->space = NULL;
	thread->stream.ring = NULL;
}

void stream_notify(struct thread *thread, struct notice *notice)
{
	struct run *run = thread->run;

	pairing_settle(&thread->stream.pairing, HOW_RETURN);
	notice->ts_ns = pairing_stamp(&thread->stream.pairing, clock_now(&run->clock));
	if (!thread->process->is_muted && !thread->process->is_unseen && run->has_traced)
		run->calls.sink->notice(run->calls.sink, &thread->stream.task, notice);
}
