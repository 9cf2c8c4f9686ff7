/* The arguments that follow a format of printf's. */
#pragma once

#include "tracer/syscall/argument.h"
#include "tracer/value/value_recipes.h"

/* `used` registers for integers hold the arguments up to the format. */
void formats_want(unsigned used, struct wants *wants);
/* Puts a pair for each. False if some could not be placed. */
bool formats_put(const struct argument *format, const struct value_source *source);
