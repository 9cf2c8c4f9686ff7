/* Keeps back enough of ctrace's own limits to detach. Running out would strand breakpoints. */
#pragma once

#include "tracer/base/error.h"

/* False if ctrace should take on nothing more. */
bool headroom_check(GError **error);
