/* Tells the user's own functions from those that came with the language or with a package. */
#pragma once

#include "tracer/trace/call.h"

/* Goes by its full name and its module, and by `file`, where it was written, unless that is NULL.
 */
enum author ownership_judge(const struct function *function, const char *file);
