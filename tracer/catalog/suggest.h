/* Warns about names that matched nothing, or not all that the user may think. */
#pragma once

#include "tracer/catalog/catalog.h"

/* A sentence for each, with the nearest names that the catalog has. The caller frees the array. */
GPtrArray *suggest_for_unmatched(const struct catalog *catalog);
/* The end of a sentence, with the names that are near, or else the first few. The caller frees it.
 */
char *suggest_among(const char *wanted, const GPtrArray *names);
