/* Serves the viewer, on loopback and behind a random token. */
#pragma once

#include "tracer/view/explore/explorer.h"

/* With a port of 0, any. Prints its address, and runs until a signal ends it. */
bool server_run(struct explorer *explorer, unsigned port, GError **error);
