/* What is done as a process loads the runtime, or is found with it, and as it ends. */
#pragma once

#include "tracer/feature/managed/state.h"

void arrival_plug_in(struct feature *feature);
