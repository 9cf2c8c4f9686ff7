/* --stacks: looks at each thread of a process in turn, and changes nothing in it. */
#pragma once

#include "tracer/state/run.h"
#include "tracer/trace/thread_report.h"

/* An empty array of struct thread_report. */
GArray *look_new_reports(void);
/* Adds one for each thread. Their names live as long as the catalog. */
bool look_at_process(struct run *run, int pid, uint32_t max_string, GArray *reports,
		     GError **error);
