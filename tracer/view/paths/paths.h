/* The paths file: a baseline of call counts, and of other work. ctrace(5) describes it. */
#pragma once

#include <stdio.h>

#include "tracer/base/output.h"
#include "tracer/view/paths/work.h"

#define PATHS_HEADER "# ctrace paths "
#define PATHS_FUNCTION "#@ "
#define PATHS_END "# end lost="
#define PATHS_ORIGINS "user", "library", "import"
#define PATHS_COUNTED "syscalls", "allocations", "loops" /* by their bits in enum counted */

enum {
	PATHS_OF_CALLS = 1, /* these are its versions */
	PATHS_OF_WORK,
};

void paths_print(struct output *output, const struct work *work);
/* Fills in a work that is empty. A file with no end line fails. */
bool paths_read(FILE *file, struct work *work, GError **error);
