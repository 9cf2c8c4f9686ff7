/* Follows each thread's system calls closely enough to spell their arguments and results. */
#pragma once

#include "tracer/state/thread.h"
#include "tracer/syscall/argument.h"

struct spelling_state {
	GArray *pending; /* the calls that it is in; a signal handler can make one inside another */
};

struct speller;

struct speller *spelling_new(uint32_t max_string);
void spelling_free(struct speller *speller);
/* The thread is stopped, and its process is new or has just run a program. */
void spelling_start_process(struct speller *speller, struct thread *thread, bool is_fresh);
void spelling_end_thread(struct speller *speller, struct spelling_state *state,
			 const struct thread *thread);

/* These append to `detail`, unless it is NULL. */
void spelling_enter(struct speller *speller, struct spelling_state *state, struct thread *thread,
		    struct syscall call, uint64_t sp, GString *detail);
void spelling_leave(struct speller *speller, struct spelling_state *state, struct thread *thread,
		    int64_t result, uint64_t sp, GString *detail);
