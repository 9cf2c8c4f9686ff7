/* One traced thread: the events that it makes, and the state of its ptrace stops. */
#pragma once

#include "tracer/state/address_space.h"
#include "tracer/state/process.h"
#include "tracer/target/tracee.h"
#include "tracer/trace/pair/pairing.h"
#include "tracer/value/value_source.h"

/* A time in which the thread waits for ctrace. It counts as overhead once it ends. */
struct stall {
	uint64_t since_ns; /* 0 if the thread is not waiting */
	uint64_t unseen_ns; /* a guess at how long it had waited before that */
	uint64_t resumed_ns; /* when the last one ended */
	struct routine *trapped_in; /* if it began at a breakpoint */
	bool lasts_until_record; /* and does not end when the thread is resumed */
};

/* What tracer/events needs, to turn the thread's records into calls. */
struct stream {
	struct task task;
	struct ring *ring; /* NULL if it has none */
	struct pairing pairing;
	struct stall stall;
	const struct regs *regs_at_site; /* while ctrace fires a probe for the stopped thread */
	struct recorded_values values;
	struct recorded_values interrupted_values; /* set aside while a signal handler runs */
	struct copies copies;
	uint64_t site_sp; /* of the latest site that a burst did not take */
	uint64_t out_pointer; /* the running call's, set by the feature that captures it */
	uint64_t side_effect_ns; /* of its recent probes, still to be found in its own samples */
	uint64_t stalled_ns; /* in all */
	uint64_t born_ns;
	uint64_t active_ns; /* when it last had news; 0 unless it is in the run's `active` */
	bool has_named_itself;
	uint64_t name_due_ns; /* when its name is next to be read */
	unsigned site_watchers; /* a bit for each feature that has asked for every site */
};

enum thread_state {
	THREAD_NEW, /* has not reached its first stop */
	THREAD_RUNNING,
	THREAD_HELD,
	THREAD_PARKED, /* sleeps in a system call, and will stop before it runs any code */
	THREAD_IN_VFORK,
	THREAD_ENDING, /* has left its address space */
};

enum parking {
	PARKING_NONE,
	PARKING_ASKED, /* has been interrupted, to see whether it sleeps */
	PARKING_RETURNING, /* is on its way back into that call */
	PARKING_WATCHED, /* is parked, or has woken and may make the same call again */
};

/* What is needed to unwind a thread after it has been let run. */
struct snapshot {
	struct regs regs;
	long call; /* the system call that it is in, or NO_SYSCALL */
	GBytes *stack; /* from its stack pointer; NULL if the stack cannot change */
};

/* What tracer/control remembers from one stop of the thread to the next. */
struct stop_state {
	enum thread_state state;
	bool has_ring_register; /* it points to this thread's ring, or to its parent's */
	bool is_adopted; /* features have had on_adopt for it, or for the thread that started it */
	bool is_wanted; /* its next pause is awaited, outside a hold */
	bool awaits_plans; /* it stays stopped after mapping a file, until that is planned */

	enum parking parking;
	bool was_parked; /* its next stop is at the end of that call, even if the parking is over */
	struct snapshot *snapshot; /* while it is being parked, or its open calls are owed */

	/* The watched system call that it is about to make. */
	enum syscall_effect awaited;
	long awaited_number;
	struct signal_action new_trap_action;

	struct interruption interruption;
	long interrupted_call; /* at its latest pause; a restart hides which one it was */
	int delivered_signal;
	uint64_t interrupted_sp; /* nonzero from a delivery until the stop at the handler */
	uint64_t handler_level; /* the pairing_level() of the outermost handler that is followed, or
				   0 */
	unsigned handler_syscalls;
	bool is_own_signal; /* the delivered one is a fault, or the thread has sent it */
	bool is_in_stub; /* where the delivered signal interrupted it */
	bool blocks_trap; /* once there is a ring, its header says instead */
	bool is_in_masking_handler; /* which changed whether SIGTRAP is blocked */
	bool blocked_trap_outside;
};

struct thread {
	struct stream stream; /* first, for thread_of_task() */
	int tid;
	struct run *run;
	struct process *process;
	struct address_space *space; /* NULL once its stream has ended */
	struct stop_state stop;
	struct feature_states feature_states;
};

struct thread *thread_new(struct address_space *space, struct process *process, int tid);
/* Its stream must have ended. */
void thread_free(struct thread *thread);
struct thread *thread_find(const struct run *run, int tid);
/* Those that are in an address space. The caller frees the array. */
GPtrArray *thread_list_all(const struct run *run);
void thread_set_state(struct thread *thread, enum thread_state state);
void thread_note_activity(struct thread *thread, uint64_t now_ns);
void thread_read_name(struct thread *thread);
/* It must be stopped, so that it starts no other meanwhile. */
void thread_adopt(struct thread *thread);
/* The system call that a paused thread is in, or NO_SYSCALL. */
long thread_find_call(struct thread *thread, const struct regs *regs);
void thread_drop_snapshot(struct thread *thread);

/* For a sink that a feature has put in front of the others. */
static inline struct thread *thread_of_task(struct task *task)
{
	return (struct thread *)task;
}
