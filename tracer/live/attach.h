/* Takes hold of a running process. */
#pragma once

#include "tracer/live/model.h"

/* Checks and plans, without touching the process. The domain has no threads yet. */
struct domain *attach_plan(struct session *session, int pid, GError **error);
bool attach_seize(struct domain *domain, GError **error);
/* Once all known threads are held: false if more have turned up, and are yet to stop. */
bool attach_is_whole(struct domain *domain, struct thread *helper);
void attach_complete(struct domain *domain);
/* Ends the whole session. */
void attach_fail(struct domain *domain, const char *reason);
/* Why ptrace has just refused `pid`, going by errno. Returns false. */
bool attach_explain(int pid, GError **error);
