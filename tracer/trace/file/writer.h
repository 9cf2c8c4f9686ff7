/* The sink that writes a trace file. */
#pragma once

#include "tracer/base/output.h"
#include "tracer/trace/sink.h"

/* It may not drop events, so it abandons the output if that falls far behind. */
struct sink *writer_new(struct output *output, bool keeps_calls);
