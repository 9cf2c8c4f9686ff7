/* Settles the options of the regression gate: --count, and those of diff. */
#pragma once

#include "cmd/options/options.h"

/* Comes once all else has been settled. */
bool settle_gate(struct options *options, GError **error);
