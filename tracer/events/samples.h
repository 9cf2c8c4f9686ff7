/* Sorts samples into those of the probes and those of the program, which go on to the features. */
#pragma once

#include "tracer/state/thread.h"

/* Does the slow part of the first samples_start(), so that no thread need wait for it. */
bool samples_prepare(struct run *run, unsigned hz, unsigned stack_size);
/* Adds the thread to the run's sampler, which is made if it is the first. errno says why not. */
bool samples_start(struct thread *thread, unsigned hz, unsigned stack_size);
/* This must come before any change to the code that the samples may be of. */
void samples_drain(struct run *run);
void samples_take(struct thread *thread, struct cpu_sample *sample);
