/* --from and --to. A call that spans the start appears as open, and one that spans the end is cut.
 */
#pragma once

#include "tracer/trace/file/replay_state.h"

/* `start_ns` is that of the first event. */
void window_settle(struct replay *replay, uint64_t start_ns, uint64_t epoch_ns);
bool window_holds(struct replay *replay, uint64_t ts_ns);
/* These two are for the current task and stack. The second is false if no call is open. */
void window_enter(struct replay *replay, const struct known *known, bool was_open);
bool window_leave(struct replay *replay, enum how how);
/* Closes what is still open on a stack, when there is no more to read. */
void window_close(struct replay *replay, struct replayed_stack *track);
/* The stretches that may have events in the window: from `first` to before `end`. */
void window_find_stretches(const struct replay *replay, guint *first, guint *end);
