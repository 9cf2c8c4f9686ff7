/* Gives a routine the struct function that views see, once it needs a name. */
#pragma once

#include "tracer/catalog/catalog.h"

/* It lives as long as the catalog. */
const struct function *functions_of(struct catalog *catalog, struct routine *routine);
/* The function that was inlined at that place. All its copies in a module are one. */
const struct function *functions_inlined(struct catalog *catalog, const struct module *module,
					 const struct source_place *place);
/*
 * One that is known by name alone, such as a managed method or a USDT probe. It is the same one for
 * the same name and module, and lives as long as the catalog.
 */
struct function *functions_named_only(struct catalog *catalog, const char *name, const char *module,
				      bool is_focus);
