/* --program: the processes that run other files are only followed, and get no probes at all. */
#pragma once

#include "tracer/state/address_space.h"

/* Whether the process is to be traced. */
bool programs_choose(struct run *run, int pid);
/* Only follows it from now on, or leaves it if even that could harm it. */
void programs_pass_over(struct address_space *space);
/* Adds an omission for each pattern that no process has matched. */
void programs_report(const struct run *run);
