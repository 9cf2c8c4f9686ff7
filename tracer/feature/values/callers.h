/* -k: the callers at a site, from the probe's copy of the stack or from the stopped thread. */
#pragma once

#include "tracer/state/thread.h"

/* Each frame's tokens, once they have been made. */
GHashTable *callers_new_cache(void);
/*
 * Puts `stack`, if that was captured, less the frames of the call itself; if it has any, the thread
 * is at an entry. At a stop, it tells the thread's probes how much to copy.
 */
void callers_put(GString *detail, GHashTable *cache, struct thread *thread, unsigned own_frames);
