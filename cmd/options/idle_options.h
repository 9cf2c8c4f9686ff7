/* Options that are valid, but have nothing to act on. Each gets a warning, and the run goes on. */
#pragma once

#include "cmd/options/options.h"

void idle_options_warn(const struct options *options);
