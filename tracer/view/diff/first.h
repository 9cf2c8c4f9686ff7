/* diff --first: the first call at which each thread of two recordings differs. */
#pragma once

#include "tracer/view/diff/diff_form.h"
#include "tracer/view/diff/steps.h"

/* After the first reading. Marks what the second must note, and returns what first_print() takes.
 */
GArray *first_find(struct steps runs[2]);
void first_print(const struct diff_form *form, const struct steps runs[2], const GArray *forks);
