/* Brings a held domain's probes to life. A failure makes the domain leave. */
#pragma once

#include "tracer/live/model.h"

/* System calls are injected into `helper`. */
void arm_domain(struct domain *domain, struct thread *helper);
/* Gives a paused thread a ring of its own, if it lacks one. */
void arm_thread(struct thread *thread);
void arm_publish_mode(struct domain *domain);
