/*
 * The process that the user's shell sees. It stands in for the program toward the shell, while the
 * tracer runs in a process group of its own, where the terminal cannot stop or kill it.
 */
#pragma once

#include "cmd/launch.h"

/* Blocks the signals that front_wait() takes. Call it before starting either child. */
void front_prepare(struct inherited *inherited, bool has_program);
/* Lets go of the program's streams, so that a pipe closes when the program closes it. */
void front_drop_streams(int keep, int keep_too);
/* Returns the wait status to end with. `program` is 0 for an attach. */
int front_wait(int tracer, int program);
