/* Prints what `ctrace diff` found. */
#pragma once

#include "tracer/view/diff/compare.h"
#include "tracer/view/diff/diff_form.h"

/* `stats` are those of the new input. Returns the number of changes that fail. */
unsigned changes_print(const struct diff_form *form, const GArray *changes,
		       const struct stats *stats);
