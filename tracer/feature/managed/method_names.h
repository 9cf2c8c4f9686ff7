/* Gives each method that the trace meets a function, whichever process and way it comes by. */
#pragma once

#include "tracer/catalog/catalog.h"
#include "tracer/runtime/runtime.h"

struct method_names {
	struct catalog *catalog;
	GHashTable *modules; /* the path of a source to the name of its module */
	GHashTable *taken; /* the set of those names */
	GPtrArray *aliases; /* what functions' `symbols` point to */
	uint64_t traced_count; /* of the selected methods whose calls are seen */
};

void method_names_init(struct method_names *names, struct catalog *catalog);
void method_names_clear(struct method_names *names);
/* Of two sources with one name, the later gets as much of its path as tells them apart. */
const char *method_names_module(struct method_names *names, const struct method_name *name);
/* NULL if it is not selected. `runtime` may be NULL. An uncounted one is seen only in samples. */
struct function *method_names_function(struct method_names *names, const struct runtime *runtime,
				       const struct method_name *name, bool is_counted);
