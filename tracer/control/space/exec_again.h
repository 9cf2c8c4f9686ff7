/* Under an unprivileged tracer, the kernel runs a setuid program without its privileges. */
#pragma once

#include "tracer/state/thread.h"

/* For a thread that is held just after such an exec: it will make it again once it is let go. */
void exec_again(struct thread *thread);
