/* Makes the target's code match the plans of its modules. */
#pragma once

#include "tracer/patch/injected.h"

/* These two do ahead of time what they can of plant_changes(), and other threads may be running. */
void plant_make_room(struct injected *injected, int tid);
void plant_draft(struct injected *injected, bool is_held);
/*
 * Every thread must be stopped. Writes the stubs, and leaves the rest for the caller to commit once
 * it has moved the threads out of its way. Functions that cannot be probed are noted as skipped.
 */
bool plant_changes(struct injected *injected, int tid, GError **error);
bool plant_commit(struct injected *injected, GError **error);
/* What can wait until the threads have been released. */
void plant_tidy(struct injected *injected);
/*
 * For code that a breakpoint at its start keeps every thread out of, so they may all run. That
 * breakpoint goes last. False, with nothing done, if the module needs a new arena.
 */
bool plant_behind_trap(struct injected *injected, struct loaded_module *loaded);
