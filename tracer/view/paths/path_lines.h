/* A line for each call path, such as "main;job 100". The paths and folded formats share it. */
#pragma once

#include "tracer/base/output.h"
#include "tracer/view/paths/call_paths.h"

/* Prints in byte order. A path whose number is 0, and which has no allocations, is left out. */
void path_lines_print(struct output *output, const struct call_paths *paths,
		      uint64_t (*number)(const struct call_path *path));
void path_lines_append_name(GString *line, const char *name);
/* Appends the whole path from the root, escaped. */
void path_lines_append(GString *line, const struct call_path *path);
