/* The default command: trace a started or running program. */
#pragma once

#include "cmd/options/options.h"

/* Returns a wait status for ctrace to imitate. */
int trace_run(const struct options *options);
