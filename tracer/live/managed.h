/* Notices the engine that --runtime names when a process loads it, and says what it lacks. */
#pragma once

#include "tracer/live/model.h"

/* After a scan. It may give the domain up, which fails an attach. */
void managed_on_scan(struct domain *domain, int tid);
void managed_report(struct session *session);
