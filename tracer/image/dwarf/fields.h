/* Finds a field at any depth of a struct, by one of some names that have | between them. */
#pragma once

#include "tracer/image/signature.h"

/* A name ends where a template's arguments start, unless it ends in *. */
bool fields_is_among(const char *names, const char *name);
struct member fields_find(const struct type *type, const char *names);
/* The pointer or number that the field wraps. */
struct member fields_find_scalar(const struct type *type, const char *names, bool wants_pointer);
