#include "tracer/catalog/module.h"

#include <inttypes.h>

#include "disasm/survey/packing.h"
#include "disasm/survey/resolver.h"
#include "tracer/catalog/spellings.h"
#include "tracer/image/extents.h"
#include "tracer/names/system_libraries.h"

enum {
	WORTH_PACKING = 8 << 20
};

const struct survey *module_unpack(const struct module *module)
{
	packing_unpack(module->survey, module->entry.marks);
	return module->survey;
}

void module_pack(struct module *module)
{
	if (module->entry.marks && module->survey->size >= WORTH_PACKING)
		g_clear_pointer(&module->survey->marks, g_free);
}

struct routine *module_find(const struct module *module, uint64_t vaddr)
{
	uint32_t index = survey_find(module->survey, vaddr);

	return index == NO_RANGE ? NULL
				 : &module->routines[survey_range(module->survey, index)->owner];
}

char *module_address_name(const struct module *module, uint64_t vaddr)
{
	return g_strdup_printf("%s+0x%" PRIx64, module->name, vaddr);
}

static void add_to_list(GHashTable *lists, gconstpointer key, gpointer item)
{
	GSList *list = g_hash_table_lookup(lists, key);

	/* The item goes after the head, so that the table's pointer to the list stays valid. */
	if (list)
		list->next = g_slist_prepend(list->next, item);
	else
		g_hash_table_insert(lists, (gpointer)key, g_slist_prepend(NULL, item));
}

static void give_symbol(struct routine *routine, const struct symbol *symbol)
{
	routine->symbols = g_slist_prepend(routine->symbols, (gpointer)symbol);
	if (symbol->is_exported)
		add_to_list(routine->module->exports, symbol->name, routine);
}

static const GSList *find_candidates(struct module *module, uint64_t resolver)
{
	gpointer key = GSIZE_TO_POINTER(resolver);

	if (!g_hash_table_contains(module->resolvers, key)) {
		g_autoptr(GArray) candidates = resolver_candidates(module_unpack(module), resolver);
		GSList *list = NULL;

		for (guint i = 0; i < candidates->len; i++)
			list = g_slist_prepend(
				list, &module->routines[g_array_index(candidates, uint32_t, i)]);
		g_hash_table_insert(module->resolvers, key, list);
	}
	return g_hash_table_lookup(module->resolvers, key);
}

static void assign_symbols(struct module *module)
{
	const GArray *symbols = module->image->symbols;
	GHashTableIter slots;
	gpointer slot;

	for (guint i = 0; i < symbols->len; i++) {
		const struct symbol *symbol = &g_array_index(symbols, struct symbol, i);
		uint32_t index = survey_find(module->survey, symbol->vaddr);

		if (symbol->type == STT_GNU_IFUNC) {
			for (const GSList *at = find_candidates(module, symbol->vaddr); at;
			     at = at->next)
				give_symbol(at->data, symbol);
		} else if (index != NO_RANGE &&
			   survey_range(module->survey, index)->vaddr == symbol->vaddr) {
			give_symbol(&module->routines[index], symbol);
		}
	}
	g_hash_table_iter_init(&slots, module->image->slots);
	while (g_hash_table_iter_next(&slots, NULL, &slot))
		if (((struct slot *)slot)->resolver)
			find_candidates(module, ((struct slot *)slot)->resolver);
}

static void assign_role(struct module *module)
{
	const struct image *image = module->image;
	bool is_loader =
		!image->is_program && g_hash_table_contains(module->exports, "_dl_debug_state");
	/* musl's loader is also its C library. */
	bool is_libc = g_hash_table_contains(module->exports, "__libc_start_main");
	bool is_vdso = image->memory;

	module->is_library = !image->is_program;
	/* A static program can load libraries only if it has glibc, which is known by its IFUNCs.
	 */
	module->maps_libraries = is_loader || (image->is_program && !image->interpreter &&
					       g_hash_table_size(module->resolvers));
	if (is_vdso || (is_loader && !is_libc))
		module->role = ROLE_SYSTEM;
	else if (is_loader || system_libraries_include(module->name) ||
		 system_libraries_include(image->soname))
		module->role = ROLE_RUNTIME;
}

bool module_is_unnamed_main(const struct routine *routine)
{
	return !routine->symbols &&
	       module_range(routine)->vaddr == routine->module->image->code.main;
}

void module_spell(const struct routine *routine, GArray *spellings)
{
	const struct module *module = routine->module;
	uint64_t vaddr = module_range(routine)->vaddr;

	for (const GSList *at = routine->symbols; at; at = at->next)
		spellings_add_symbol(spellings, ((const struct symbol *)at->data)->name);
	if (routine->symbols)
		return;
	spellings_add_name(spellings, module_address_name(module, vaddr));
	if (module->file_name)
		spellings_add_name(spellings,
				   g_strdup_printf("%s+0x%" PRIx64, module->file_name, vaddr));
	if (module_is_unnamed_main(routine))
		spellings_add_name(spellings, g_strdup("main"));
}

static bool is_start_up(const struct routine *routine)
{
	for (const GSList *at = routine->symbols; at; at = at->next)
		if (system_libraries_is_start_up(((const struct symbol *)at->data)->name))
			return true;
	return module_range(routine)->vaddr == routine->module->image->entry &&
	       !routine->module->is_library;
}

static bool is_made_by_linker(const struct routine *routine)
{
	return routine->symbols && !routine->symbols->next &&
	       extents_is_linker_name(((const struct symbol *)routine->symbols->data)->name);
}

static void select_routine(struct routine *routine, struct selection *selection, GArray *spellings)
{
	const struct module *module = routine->module;
	const struct range *range = module_range(routine);

	if (range->is_fragment &&
	    (range->owner != routine->index || !range->has_name || range->is_cold))
		return;
	if (!range->has_unwind && is_made_by_linker(routine))
		return;
	g_array_set_size(spellings, 0);
	if (selection_needs_names(selection))
		module_spell(routine, spellings);
	struct candidate candidate = {
		.module = module->name,
		.soname = module->file_name ?: module->image->soname,
		.file = selection_has_prefix(selection, SELECTION_FILE) && module->debug
				? debug_locate_function(module->debug, range->vaddr).file
				: NULL,
		.role = module->must_be_named ? ROLE_SYSTEM : module->role,
		.is_start_up = is_start_up(routine),
		.spellings = (const struct spelling *)spellings->data,
		.spelling_count = spellings->len,
	};

	routine->match = selection_judge(selection, &candidate);
	/* With no name, no unwind entry and no sure caller, it may not be code at all. */
	if (!range->is_known_code && !routine->symbols && routine->match.level != MATCH_NAMED)
		routine->match.level = MATCH_NO;
	/* The C runtime's routines have no unwind entries, and no glob is meant for them. */
	if (!range->is_known_code && candidate.is_start_up && routine->match.level == MATCH_YES)
		routine->match.level = MATCH_NO;
}

struct module *module_new(struct entry entry, struct module_origin origin)
{
	struct module *module = g_new0(struct module, 1);

	module->name = g_strdup(origin.name);
	module->file_name = g_strdup(origin.file_name);
	module->debug = origin.debug;
	module->is_installed = origin.is_installed;
	module->entry = entry;
	module->image = entry.image;
	module->survey = entry.survey;
	module->count = module->survey->ranges->len;
	module->routines = g_new0(struct routine, module->count);
	module->exports =
		g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_slist_free);
	module->resolvers = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_slist_free);
	for (uint32_t i = 0; i < module->count; i++)
		module->routines[i] = (struct routine){ .module = module, .index = i };
	assign_symbols(module);
	module->semaphores = g_array_new(false, false, sizeof(uint64_t));
	if (!entry.image->code.is_generated)
		assign_role(module);
	return module;
}

void module_select(struct module *module, struct selection *selection)
{
	g_autoptr(GArray) spellings = spellings_new();

	for (uint32_t i = 0; i < module->count; i++)
		select_routine(&module->routines[i], selection, spellings);
}

struct match module_judge(struct routine *routine, struct selection *selection)
{
	g_autoptr(GArray) spellings = spellings_new();
	struct match own = routine->match, other;

	routine->match = (struct match){ 0 };
	select_routine(routine, selection, spellings);
	other = routine->match;
	routine->match = own;
	return other;
}

void module_review_tails(struct module *module, struct selection *selection)
{
	g_autoptr(GArray) spellings = spellings_new();

	for (struct routine *at = module->routines; at < module->routines + module->count; at++) {
		if (at->match.is_by_tail)
			select_routine(at, selection, spellings);
		if (at->function && !module->image->code.is_generated)
			at->function->focus = at->match.is_focus;
	}
}

bool module_is_selected(const struct routine *routine)
{
	return routine->match.level == MATCH_NAMED || routine->is_hooked ||
	       (routine->match.level == MATCH_YES && module_range(routine)->is_known_code);
}

void module_skip(struct routine *routine, const char *reason)
{
	routine->skip_reason = reason;
	if (routine->outcome != OUTCOME_TRACED)
		routine->outcome = OUTCOME_SKIPPED;
}

bool module_may_hide_functions(const struct module *module)
{
	const struct code *code = &module->image->code;

	/* Go's own table names all of its functions. */
	return code->is_stripped && code->lacks_unwind &&
	       !(code->is_go && module->image->symbols->len);
}

const char *module_doubt(const struct routine *routine)
{
	const struct code *code = &routine->module->image->code;
	enum protection protection = code_protection(code, module_range(routine)->vaddr, 1);

	return plan_refusal_text(plan_refusal_for(protection) ?: REFUSE_MAY_BE_DATA);
}

static void clear_routine(struct routine *routine)
{
	for (int coverage = 0; coverage <= COVER_CALLS; coverage++) {
		plan_free(routine->plans[false][coverage]);
		plan_free(routine->plans[true][coverage]);
	}
	if (routine->function && !routine->module->image->code.is_generated) {
		g_free((char *)routine->function->full_name);
		g_free(routine->function->symbols);
		g_free(routine->function);
	}
	g_clear_pointer(&routine->markers, g_array_unref);
	g_slist_free(routine->symbols);
}

void module_free(struct module *module)
{
	if (!module)
		return;
	for (uint32_t i = 0; i < module->count; i++)
		clear_routine(&module->routines[i]);
	g_free(module->routines);
	g_array_unref(module->semaphores);
	g_hash_table_unref(module->exports);
	g_hash_table_unref(module->resolvers);
	g_clear_pointer(&module->overloads, g_hash_table_unref);
	g_clear_pointer(&module->hints, g_hash_table_unref);
	g_clear_pointer(&module->variables, g_hash_table_unref);
	debug_free(module->debug);
	entry_clear(&module->entry);
	g_free(module->cache_name);
	g_free(module->name);
	g_free(module->file_name);
	g_free(module);
}
