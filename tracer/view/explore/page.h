/* The viewer's page, and the JSON that its scripts take. page/types.js describes that. */
#pragma once

#include <jansson.h>

#include "tracer/view/explore/census.h"

/* `data` is the JSON of a page that needs no server, or NULL. */
void page_append(GString *text, const char *data);
/* Adds the function to an object, under its index. */
void page_add_function(json_t *functions, const struct function *function);
/* Takes over `functions`. */
json_t *page_meta(json_t *functions, const struct stats *stats, uint64_t length_ns,
		  uint64_t start_of_day_ns);
/* Times and counts are multiplied by `scale`, which is 1 unless they are an estimate. */
json_t *page_figures(const struct census *census, uint64_t origin_ns, double scale);
