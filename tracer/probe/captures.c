#include "tracer/probe/captures.h"

#include "tracer/image/convention.h"
#include "tracer/image/declaration.h"
#include "tracer/image/demangle.h"
#include "tracer/image/prototype.h"
#include "tracer/probe/spellings.h"

struct declared {
	char *name;
	struct signature *signature;
	bool has_matched;
};

struct captures {
	struct wants wants;
	GArray *declared;
	GPtrArray *declared_types;
	struct types *types;
	GPtrArray *signatures; /* those from DWARF */
};

static void clear_declared(void *declared)
{
	g_free(((struct declared *)declared)->name);
	signature_free(((struct declared *)declared)->signature);
}

struct captures *captures_new(const struct wants *wants, char *const *declarations, GError **error)
{
	struct captures *captures = g_new(struct captures, 1);

	*captures =
		(struct captures){ *wants, g_array_new(false, false, sizeof(struct declared)),
				   signature_new_types(), types_new(),
				   g_ptr_array_new_with_free_func((GDestroyNotify)signature_free) };
	g_array_set_clear_func(captures->declared, clear_declared);
	for (; *declarations; declarations++) {
		struct declared declared = { 0 };

		declared.signature = declaration_parse(*declarations, captures->declared_types,
						       &declared.name, error);
		if (!declared.signature) {
			g_prefix_error(error, "--signature: ");
			captures_free(captures);
			return NULL;
		}
		g_array_append_val(captures->declared, declared);
	}
	return captures;
}

void captures_free(struct captures *captures)
{
	if (!captures)
		return;
	g_array_unref(captures->declared);
	g_ptr_array_unref(captures->declared_types);
	g_ptr_array_unref(captures->signatures);
	types_free(captures->types);
	g_free(captures);
}

const struct wants *captures_wants(const struct captures *captures)
{
	return &captures->wants;
}

/* A function is a clone only if it has no name of its own. With no name at all, it may be one. */
static bool is_clone(const struct routine *routine)
{
	for (const GSList *at = routine->symbols; at; at = at->next) {
		const char *name = ((const struct symbol *)at->data)->name;
		const char *suffix = name + demangle_stem_len(name);

		if (!strstr(suffix, ".isra") && !strstr(suffix, ".constprop") &&
		    !strstr(suffix, ".part") && !strstr(name, ".argprom") &&
		    !strstr(name, ".specialized"))
			return false;
	}
	return true;
}

static const struct signature *find_declared(struct captures *captures,
					     const struct routine *routine)
{
	if (!captures->declared->len || (routine->symbols && is_clone(routine)))
		return NULL;
	g_autoptr(GArray) spellings = spellings_new();

	module_spell(routine, spellings);
	for (guint i = 0; i < captures->declared->len; i++) {
		struct declared *declared = &g_array_index(captures->declared, struct declared, i);

		for (guint j = 0; j < spellings->len; j++) {
			if (g_str_equal(declared->name,
					g_array_index(spellings, struct spelling, j).text)) {
				declared->has_matched = true;
				return declared->signature;
			}
		}
	}
	return NULL;
}

static const struct signature *read_signature(struct captures *captures,
					      const struct routine *routine)
{
	struct debug *debug = routine->module->debug;
	struct signature *signature = NULL;
	uint64_t entry;
	Dwarf_Die die;

	if (debug && debug_find_function(debug, module_range(routine)->vaddr, &die, &entry))
		signature =
			prototype_of_definition(captures->types, &die, entry, is_clone(routine));
	for (const GSList *at = routine->symbols; debug && at && !signature; at = at->next) {
		const struct symbol *symbol = at->data;

		if (symbol->binding != STB_LOCAL &&
		    debug_find_declaration(debug, symbol->name, &die))
			signature = prototype_of_declaration(captures->types, &die);
	}
	if (signature)
		g_ptr_array_add(captures->signatures, signature);
	return signature;
}

static void add_arguments(struct capture *capture, const struct signature *signature, bool may_stop)
{
	for (guint i = 0; i < signature->parameters->len; i++) {
		const struct parameter *parameter =
			&g_array_index(signature->parameters, struct parameter, i);

		capture->stops_at_entry |= may_stop && signature_needs_stop(parameter);
		for (const struct piece *piece = parameter->pieces;
		     piece < parameter->pieces + parameter->piece_count; piece++)
			if (piece->place == PLACE_REGISTER)
				capture->at_entry |= 1U << piece->where;
	}
	capture->stops_at_return = may_stop && signature_needs_stop(&signature->result);
}

struct capture captures_choose(struct captures *captures, struct routine *routine,
			       enum coverage coverage)
{
	const struct wants *wants = &captures->wants;
	bool may_stop = !wants->stops_only_in_focus || routine->verdict.is_focus;
	/* Any return may also be that of a function that has jumped here. */
	struct capture capture = { .at_return =
					   wants->arguments ? convention.result_registers : 0 };

	if (routine->returns_blocks)
		capture.at_return |= 1U << convention.result;
	for (size_t i = 0; routine->allocator && i < G_N_ELEMENTS(convention.arguments); i++)
		capture.at_entry |=
			i < routine->allocator->argument_count ? 1U << convention.arguments[i] : 0;
	capture.has_out_pointer = routine->allocator && routine->allocator->has_out_pointer &&
				  coverage == COVER_CALLS;
	if (coverage != COVER_CALLS || routine->verdict.choice == CHOICE_NO)
		return capture;
	capture.stops_at_entry = wants->stacks && may_stop;
	if (wants->arguments && !routine->signature)
		routine->signature =
			find_declared(captures, routine) ?: read_signature(captures, routine);
	if (routine->signature)
		add_arguments(&capture, routine->signature, may_stop && wants->max_string);
	return capture;
}

GPtrArray *captures_unmatched(const struct captures *captures)
{
	GPtrArray *names = g_ptr_array_new();

	for (guint i = 0; i < captures->declared->len; i++)
		if (!g_array_index(captures->declared, struct declared, i).has_matched)
			g_ptr_array_add(names,
					g_array_index(captures->declared, struct declared, i).name);
	return names;
}
