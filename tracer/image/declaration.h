/* Reads a signature that the user has written, such as "double f(int, char *name)". */
#pragma once

#include "tracer/image/signature.h"

/* `name` receives the function's, for the caller to free. */
struct signature *declaration_parse(const char *text, GPtrArray *types, char **name,
				    GError **error);
