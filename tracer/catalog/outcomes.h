/* What became of the selected functions. */
#pragma once

#include "tracer/catalog/catalog.h"
#include "tracer/trace/listing.h"
#include "tracer/trace/sink.h"

/* Fills in the counts of functions and sites, and adds an omission for each reason to skip. */
void outcomes_count(struct catalog *catalog, struct stats *stats);
/* Holds a struct listing for each selected function. */
GArray *outcomes_list(struct catalog *catalog);
/* One function's share of those counts. */
void outcomes_add(const struct routine *routine, struct stats *stats);
