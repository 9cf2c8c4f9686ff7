/* Prints what diff --by work found. */
#pragma once

#include "tracer/view/diff/diff_form.h"
#include "tracer/view/diff/verdict.h"

/* `work` is the new run. Returns the number of failures. */
unsigned findings_print(const struct diff_form *form, const struct verdict *verdict,
			const struct work *work);
