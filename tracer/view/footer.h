/* The last lines of every view: how much was traced, and what was left out. */
#pragma once

#include <jansson.h>

#include "tracer/view/view.h"

/* `view_omission` is a sentence on what the view itself left out, or NULL. */
void footer_print(struct output *output, const struct view_options *options,
		  const struct stats *stats, const char *view_omission);
/* Text only, for a view that has counts of its own. */
void footer_append_omissions(GString *lines, const struct stats *stats);
json_t *footer_json(const struct stats *stats, const char *view_omission);
/* For a format that has no room for a footer. It says only what is missing. */
void footer_warn(const struct stats *stats, void (*warn)(const char *sentence));
bool footer_has_gaps(const struct stats *stats);
/* The omission of a view that streams, or NULL if it dropped nothing. The caller frees it. */
char *footer_describe_drops(uint64_t calls, uint64_t notices);
