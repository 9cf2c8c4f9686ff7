/* ctrace report --serve. */
#pragma once

#include <stdio.h>

#include "cmd/options/options.h"

/* Whether the file, whose header has been read, can be served as it is. */
bool serve_needs_no_copy(const struct options *options, FILE *file);
/* `fd` holds a trace with an index. Returns when it is interrupted. */
bool serve_run(const struct options *options, int fd, GError **error);
