#include "tracer/catalog/functions.h"

#include "tracer/catalog/naming.h"
#include "tracer/catalog/spellings.h"
#include "tracer/image/demangle.h"
#include "tracer/image/lookup.h"
#include "tracer/names/hints.h"
#include "tracer/names/ownership.h"

enum {
	MAX_ALIASES = 64
};

static char **symbols_of(struct catalog *catalog, const struct routine *routine)
{
	char **names = g_new0(char *, MAX_ALIASES + 1), **name = names;

	for (const GSList *at = routine->symbols; at && name < names + MAX_ALIASES; at = at->next)
		*name++ = (char *)((const struct symbol *)at->data)->name;
	/* So that a recording's function answers to the same names. */
	g_autoptr(GArray) others = spellings_new();

	if (!routine->symbols && (routine->module->file_name || module_is_unnamed_main(routine)))
		module_spell(routine, others);
	for (guint i = 0; i < others->len; i++)
		*name++ = g_string_chunk_insert(catalog->strings,
						g_array_index(others, struct spelling, i).text);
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

/* A function with no file of its own, such as a folded one, goes with its namespace. */
static enum author judge(struct catalog *catalog, const struct function *function, const char *file)
{
	enum author author = ownership_judge(function, file);
	const char *name = function->full_name + (*function->full_name == '<');
	g_autofree char *space =
		strstr(name, "::") ? g_strndup(name, strstr(name, "::") - name) : NULL;

	if (space && file && author == AUTHOR_LIBRARY && name == function->full_name)
		g_hash_table_add(catalog->library_spaces, g_steal_pointer(&space));
	return !file && space && g_hash_table_contains(catalog->library_spaces, space)
		       ? AUTHOR_LIBRARY
		       : author;
}

static bool is_called_by_loader(const struct routine *routine)
{
	const struct image *image = routine->module->image;
	const GArray *starts = image->code.starts;
	uint64_t vaddr = module_range(routine)->vaddr;

	for (guint i = 0; i < starts->len && vaddr != image->code.main && vaddr != image->entry;
	     i++)
		if (g_array_index(starts, uint64_t, i) == vaddr)
			return true;
	return false;
}

static enum author find_owner(struct catalog *catalog, const struct routine *routine)
{
	const struct module *module = routine->module;
	const struct code *code = &module->image->code;
	const struct function *function = routine->function;

	if (module->role != ROLE_PROGRAM || (module->is_library && module->is_installed))
		return AUTHOR_LIBRARY;
	/* Rust writes that one, and it only starts the runtime. */
	if (function->vaddr == code->main)
		return lookup_symbol(module->image, "rust_eh_personality") ? AUTHOR_LIBRARY
									   : AUTHOR_USER;
	return judge(catalog, function,
		     module->debug ? debug_locate_function(module->debug, function->vaddr).file
				   : NULL);
}

static bool is_chosen_by_resolver(const struct routine *routine)
{
	for (const GSList *at = routine->symbols; at; at = at->next)
		if (((const struct symbol *)at->data)->type == STT_GNU_IFUNC)
			return true;
	return false;
}

static void add_hint(struct catalog *catalog, struct routine *routine)
{
	struct module *module = routine->module;

	module->hints = module->hints ?: hints_find_strings(module->image, module->survey);
	g_autofree char *hint = hints_describe(module->image, module_range(routine), module->hints);
	g_autofree char *name = g_strdup_printf("%s (%s)", routine->function->name, hint ?: "");

	if (hint)
		routine->function->name = g_string_chunk_insert(catalog->strings, name);
}

const struct function *functions_of(struct catalog *catalog, struct routine *routine)
{
	if (routine->function)
		return routine->function;
	/* One method may be compiled many times. */
	if (routine->module->image->code.is_generated) {
		routine->function = functions_named_only(
			catalog, ((const struct symbol *)routine->symbols->data)->name,
			routine->module->name, routine->match.is_focus);
		routine->function->is_generated = true;
		return routine->function;
	}
	routine->function = g_new(struct function, 1);
	*routine->function = (struct function){
		.name = naming_choose(routine, catalog->imported),
		.module = routine->module->name,
		.vaddr = module_range(routine)->vaddr,
		.index = catalog->named->len,
		.in_library = routine->module->is_library,
		.focus = routine->match.is_focus,
		.is_unnamed = !routine->symbols,
		.soname = routine->module->file_name ?: routine->module->image->soname,
		.symbols = symbols_of(catalog, routine),
	};
	g_ptr_array_add(catalog->named, routine);
	if (catalog->needs.source_lines)
		find_source(routine);
	routine->function->full_name = routine->function->name;
	bool is_asked_for = routine->match.level == MATCH_NAMED || routine->match.is_focus;

	if (!is_asked_for && is_called_by_loader(routine))
		routine->function->owner = AUTHOR_START_UP;
	else if (!is_asked_for && catalog->needs.owners)
		routine->function->owner = find_owner(catalog, routine);
	short_names_give(catalog->short_names, routine->function, is_chosen_by_resolver(routine));
	if (routine->function->holds_module)
		add_hint(catalog, routine);
	return routine->function;
}

const struct function *functions_inlined(struct catalog *catalog, const struct module *module,
					 const struct source_place *place)
{
	g_autofree char *name = demangle_name(place->inlined, false);
	struct function *function =
		functions_named_only(catalog, name ?: place->inlined, module->name, false);

	if (function->is_inlined)
		return function;
	function->is_inlined = true;
	function->in_library = module->is_library;
	function->owner =
		catalog->needs.owners ? judge(catalog, function, place->file) : AUTHOR_USER;
	short_names_give(catalog->short_names, function, true);
	return function;
}

struct function *functions_named_only(struct catalog *catalog, const char *name, const char *module,
				      bool is_focus)
{
	g_autofree char *key = g_strdup_printf("%zu %s%s", strlen(module), module, name);
	struct function *function = g_hash_table_lookup(catalog->named_only, key);

	if (function)
		return function;
	function = g_new(struct function, 1);
	*function = (struct function){
		.name = g_string_chunk_insert(catalog->strings, name),
		.module = g_string_chunk_insert_const(catalog->strings, module),
		.index = catalog->named->len,
		.focus = is_focus,
	};
	function->full_name = function->name;
	g_ptr_array_add(catalog->named, NULL);
	g_hash_table_insert(catalog->named_only, g_steal_pointer(&key), function);
	return function;
}
