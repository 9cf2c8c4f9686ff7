/* Unwinds a sample. libunwind would take several times as long, and this runs thousands of times a
 * second. */
#pragma once

#include "tracer/feature/sample/places.h"
#include "tracer/sampler/sampler.h"

/* Adds a struct place for each frame, innermost first. False if it did not reach the outermost. */
bool sample_walk(GHashTable *places, struct address_space *space, const struct cpu_sample *sample,
		 GPtrArray *frames);
