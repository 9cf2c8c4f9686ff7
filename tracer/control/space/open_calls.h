/* The calls that are under way in a thread when their probes come or go. */
#pragma once

#include "tracer/state/thread.h"

/* In an attach, once the probes count as planted: takes a snapshot of a held thread. */
void open_calls_note(struct thread *thread);
/* Opens the calls in its snapshot, if it has one. That must come before its ring is drained. */
void open_calls_settle(struct thread *thread);
/* Gives up on those in retired functions, whose returns will not be seen. */
void open_calls_abandon(struct thread *thread);
