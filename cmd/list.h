/* `ctrace list`: what would be traced. It runs and changes nothing of the target. */
#pragma once

#include "cmd/options/options.h"

/* Returns the exit status. */
int list_run(const struct options *options);
/* Plans as `list` does, to refuse a rule that names what is not there. `path` is NULL for -p. */
bool list_check_query(const struct options *options, const char *path, GError **error);
