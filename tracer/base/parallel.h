/* Spreads independent pieces of work over the processors. */
#pragma once

#include <stddef.h>

#define PARALLEL_MAX_WORKERS 8

/*
 * Calls `work` for each index under `count`, and returns when all are done. `worker` is under
 * PARALLEL_MAX_WORKERS, and no two calls at one time share it. `grain` is how many pieces it takes
 * to be worth a thread.
 */
void parallel_run(size_t count, size_t grain,
		  void (*work)(void *context, unsigned worker, size_t index), void *context);
