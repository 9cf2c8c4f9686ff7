/* Captures what a function's routes lead to, and nothing else of its values. */
#pragma once

#include "tracer/query/fitting.h"
#include "tracer/value/value_recipes.h"

/* In both, `routes` may be NULL, and those of either the parameters or the result are taken. */
void routes_want(const GArray *routes, enum root root, struct wants *wants);
/* Puts `paths`, if there are any. `result` is NULL for the parameters. */
void routes_put(GString *detail, const GArray *routes, struct value_source source,
		const struct parameter *result);
