/* Turns a value's bytes into the tokens of a detail. */
#pragma once

#include "tracer/value/printer.h"

struct printer value_tokens_printer(GString *detail, const struct value_source *source,
				    enum wording wording);
void value_tokens_put(GString *detail, const struct value_source *source,
		      const struct parameter *parameter, enum wording wording);
/* Whether a pointer's target is shown. `is_outermost` if it is not within another value. */
bool value_tokens_follows(const struct type *pointer, enum wording wording, bool is_outermost);
