/* A sink that adds arguments, results and stacks to live calls, on their way to another. */
#pragma once

#include "tracer/feature/values/exceptions.h"
#include "tracer/feature/values/signatures.h"
#include "tracer/trace/sink.h"

/* The feature's state in a thread is a struct exceptions. `lacking` gains each routine with no
 * signature. */
struct sink *call_details_new(struct sink *next, const struct feature *feature,
			      const struct catalog *catalog, const struct feature_options *options,
			      struct signatures *signatures, GHashTable *lacking);
