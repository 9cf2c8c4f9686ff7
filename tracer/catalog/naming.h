/* Chooses the one name that a function is shown under. */
#pragma once

#include "tracer/catalog/module.h"

/* `imported` is the set of names that the program imports. The caller frees the result. */
char *naming_choose(const struct routine *routine, GHashTable *imported);
/* Does the slow part of choosing a module's first name. */
void naming_prepare(struct module *module);
