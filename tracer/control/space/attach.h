/* Takes hold of a running process. */
#pragma once

#include "tracer/state/thread.h"

/* Checks it, and plans it if it is chosen, without touching the process. The result has no threads
 * yet. */
struct address_space *attach_plan(struct run *run, int pid, bool is_chosen, GError **error);
/* If it has ended meanwhile, it is left with no threads. */
bool attach_seize(struct address_space *space, GError **error);
/* Once all known threads are held: false if more have turned up, and are yet to stop. */
bool attach_is_whole(struct address_space *space, struct thread *helper);
void attach_complete(struct address_space *space);
/* Why ptrace has just refused `pid`, going by errno. Returns false. */
bool attach_explain(int pid, GError **error);
