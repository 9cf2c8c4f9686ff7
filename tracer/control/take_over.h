/* Gives a run its first processes. */
#pragma once

#include "tracer/state/run.h"

/* Traces a child of the front process from its next exec. */
bool take_over_child(struct run *run, int pid, GError **error);
/*
 * Running processes are all planned before any is touched. The first returns how many descendants
 * are left out. On failure, wait_loop_run() cleans up and says why.
 */
unsigned take_over_plan(struct run *run, const GArray *pids);
void take_over_seize(struct run *run);
