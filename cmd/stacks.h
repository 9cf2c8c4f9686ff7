/* ctrace --stacks -p PID. */
#pragma once

#include "cmd/options/options.h"

/* Returns an exit status. */
int stacks_run(const struct options *options);
