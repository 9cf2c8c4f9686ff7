/* Weighs the options against one another, and fills in what depends on several. */
#pragma once

#include "cmd/options/options.h"

bool settle_options(struct options *options, GError **error);
/* Whether this build has the feature that `what` needs. `feature` may be NULL. */
bool settle_check_built(const struct options *options, const char *what, const char *feature,
			GError **error);
