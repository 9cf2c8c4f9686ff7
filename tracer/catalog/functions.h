/* Gives a routine the struct function that views see, once it needs a name. */
#pragma once

#include "tracer/catalog/catalog.h"

/* It lives as long as the catalog. */
const struct function *functions_of(struct catalog *catalog, struct routine *routine);
/* The function that was inlined at that place. All its copies in a module are one. */
const struct function *functions_inlined(struct catalog *catalog, const struct module *module,
					 const struct source_place *place);
