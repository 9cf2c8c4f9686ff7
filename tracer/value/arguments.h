/* Puts a call's arguments, or its result, under their keys in a detail. */
#pragma once

#include "tracer/value/value_tokens.h"

/* With `needs_raw`, these two put both wordings, unless those are the same. */
void arguments_put(GString *detail, const struct signature *signature,
		   const struct value_source *source, bool needs_raw);
void arguments_put_result(GString *detail, const struct parameter *result,
			  const struct value_source *source, bool needs_raw);
/* In one wording, as `args`. */
void arguments_put_as(GString *detail, const struct signature *signature,
		      const struct value_source *source, enum wording wording);
