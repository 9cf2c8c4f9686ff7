/* What a call has changed behind its pointers and references. */
#pragma once

#include "tracer/value/value_recipes.h"

/* Has the probes copy those targets at the entry, and again at the return. */
void outputs_want(const struct signature *signature, struct recipes *recipes, struct wants *wants);
/* How they are at the entry, or NULL if there are none. `scrap` is written over. */
GArray *outputs_note(const struct signature *signature, const struct value_source *source,
		     GString *scrap);
/* Puts `outputs`, if any differs from what was noted. */
void outputs_put(GString *detail, const GArray *noted, const struct value_source *source);
