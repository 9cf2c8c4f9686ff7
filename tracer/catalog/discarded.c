#include "tracer/catalog/discarded.h"

#include "tracer/catalog/outcomes.h"

void discarded_free(struct catalog *catalog, struct module *module)
{
	struct routine *routine = module->routines;
	guint index = catalog->modules->len;

	/* A budget may still have it in mind. */
	if (module->count != 1 || module_range(routine)->is_retired)
		return;
	outcomes_add(routine, &catalog->discarded);
	if (routine->outcome == OUTCOME_SKIPPED)
		omissions_add(catalog->omissions, "skipped a short-lived method, since %s",
			      routine->skip_reason);
	/* The first stays, unselected, and holds the numbers of the rest. */
	if (!catalog->stand_in) {
		catalog->stand_in = routine;
		routine->outcome = OUTCOME_UNUSED;
		routine->match = (struct match){ 0 };
		return;
	}
	catalog->routines->pdata[module->first_number] = catalog->stand_in;
	while (catalog->modules->pdata[--index] != module)
		continue;
	g_ptr_array_remove_index(catalog->modules, index);
}
