/* `ctrace report`: any view of a trace file. */
#pragma once

#include "cmd/options/options.h"

/* Returns the exit status. */
int report_run(const struct options *options);
