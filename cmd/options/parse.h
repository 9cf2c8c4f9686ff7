/* Reads the command line. */
#pragma once

#include "cmd/options/options.h"

/* The options point into `argv`, and must be cleared even after a failure. */
bool options_parse(struct options *options, int argc, char **argv, GError **error);
void options_clear(struct options *options);
