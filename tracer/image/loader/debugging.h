/* Programs that trace a process themselves, which they cannot do while ctrace follows it. */
#pragma once

#include <stdbool.h>

/* Whether the file calls ptrace, or has a leak checker. It reads only the symbols. */
bool debugging_is_done_by(const char *path);
