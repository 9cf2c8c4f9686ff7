/* A line for each call path, such as "main;job 100". The paths and folded formats share it. */
#pragma once

#include "tracer/base/output.h"
#include "tracer/view/contexts.h"

/* Prints in byte order. A path whose number is 0 is left out. */
void path_lines_print(struct output *output, const struct contexts *contexts,
		      uint64_t (*number)(const struct context *context));
/* The context's whole path, escaped. */
void path_lines_append(GString *line, const struct context *context);
