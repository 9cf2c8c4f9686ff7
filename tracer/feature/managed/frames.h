/* The hooks that name and unwind the code in a perf map. They need no --runtime. */
#pragma once

#include "tracer/feature/managed/state.h"

void frames_plug_in(struct feature *feature);
