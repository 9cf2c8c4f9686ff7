#include "tracer/catalog/definitions.h"

#include <string.h>

/* A function is a clone only if it has no name of its own. With no name at all, it may be one. */
enum cloning definitions_cloning(const struct routine *routine)
{
	enum cloning least = CLONE_ANY;

	for (const GSList *at = routine->symbols; at; at = at->next) {
		const char *name = ((const struct symbol *)at->data)->name;

		if (!strstr(name, ".isra") && !strstr(name, ".part") && !strstr(name, ".argprom") &&
		    !strstr(name, ".specialized"))
			least = MIN(least,
				    strstr(name, ".constprop") ? CLONE_KEEPS_RESULT : CLONE_NOT);
	}
	return least;
}

struct extent definitions_extent(const struct routine *routine)
{
	const struct range *range = module_range(routine);

	return (struct extent){ range->vaddr, .size = range->end - range->vaddr };
}

bool definitions_find(const struct routine *routine, struct definition *definition)
{
	struct debug *debug = routine->module->debug;

	*definition = (struct definition){ .cloning = definitions_cloning(routine),
					   .code = routine->module->survey->code,
					   .extent = definitions_extent(routine) };
	return debug && !debug_is_folded(debug, definition->extent.vaddr) &&
	       debug_find_function(debug, definition->extent.vaddr, &definition->die,
				   &definition->entry);
}
