/* One input of a comparison: a trace file or a paths file, read as stable paths. */
#pragma once

#include <stdio.h>

#include "tracer/view/paths/work.h"

struct diff_input {
	struct work work;
	bool has_times;
};

/*
 * An empty or incomplete file fails. `judge` sets the owner of a recording's function. The caller
 * clears the input, even after a failure.
 */
bool diff_input_read(struct diff_input *input, FILE *file,
		     bool (*judge)(void *context, struct function *function), GError **error);
void diff_input_clear(struct diff_input *input);
/* Whether the file starts as a trace does. */
bool diff_input_is_trace(FILE *file);
