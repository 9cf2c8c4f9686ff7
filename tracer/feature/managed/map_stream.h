/*
 * A runtime with stubs writes its perf map through a stream that the program knows nothing of. If
 * the program closed that descriptor, as a daemon does, the lines would go into its next file.
 */
#pragma once

#include "tracer/feature/managed/state.h"

/* Has the stream given up before its descriptor goes. */
void map_stream_plug_in(struct feature *feature);
