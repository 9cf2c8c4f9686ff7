/* `ctrace diff`: fails if the calls have regressed. */
#pragma once

#include "cmd/options/options.h"

enum {
	DIFF_PASSED,
	DIFF_REGRESSED,
	DIFF_TROUBLE,
};

int diff_run(const struct options *options);
