/* `ctrace list`: what would be traced. It runs and changes nothing of the target. */
#pragma once

#include "cmd/options/options.h"

/* Returns the exit status. */
int list_run(const struct options *options);
