#include "tracer/catalog/functions.h"

#include "tracer/catalog/named_only.h"
#include "tracer/catalog/naming.h"

enum {
	MAX_ALIASES = 64
};

static char **symbols_of(const struct routine *routine)
{
	char **names = g_new0(char *, MAX_ALIASES + 1), **name = names;

	for (const GSList *at = routine->symbols; at && name < names + MAX_ALIASES; at = at->next)
		*name++ = (char *)((const struct symbol *)at->data)->name;
	return g_renew(char *, names, name - names + 1);
}

static void find_source(struct routine *routine)
{
	struct function *function = routine->function;
	struct source_place place = { 0 };

	if (routine->module->debug)
		place = debug_locate_function(routine->module->debug, function->vaddr);
	function->file = place.line ? place.file : NULL;
	function->line = place.line;
}

const struct function *functions_of(struct catalog *catalog, struct routine *routine)
{
	if (routine->function)
		return routine->function;
	/* One method may be compiled many times. */
	if (routine->module->image->code.is_generated)
		return routine->function = named_only_function(
			       catalog, ((const struct symbol *)routine->symbols->data)->name,
			       routine->module->name, routine->match.is_focus);
	routine->function = g_new(struct function, 1);
	*routine->function = (struct function){
		.name = naming_choose(routine, catalog->imported),
		.module = routine->module->name,
		.vaddr = module_range(routine)->vaddr,
		.index = catalog->named->len,
		.in_library = routine->module->is_library,
		.focus = routine->match.is_focus,
		.is_unnamed = !routine->symbols,
		.soname = routine->module->image->soname,
		.symbols = symbols_of(routine),
	};
	g_ptr_array_add(catalog->named, routine);
	if (catalog->needs.source_lines)
		find_source(routine);
	return routine->function;
}
