/* Has a function's probes capture what its details need. */
#pragma once

#include "tracer/feature/values/signatures.h"

/* `may_copy` is false where only registers are worth recording. */
void capture_plan(const struct known *known, const struct routine *routine,
		  const struct feature_options *options, struct recipes *recipes, bool may_copy,
		  struct capture *capture);
