#include "tracer/image/debug.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "tracer/image/demangle.h"
#include "tracer/image/dies.h"

enum {
	MAX_NESTING = 256
};

struct debug {
	Dwfl *dwfl;
	Dwfl_Module *module;
	Dwarf *dwarf;
	Dwarf_Addr bias;
	GHashTable *functions; /* address to Dwarf_Die; NULL until the DWARF has been read */
	GHashTable *declarations; /* name to Dwarf_Die */
	GArray *inlinable; /* Dwarf_Die */
};

struct debug *debug_new(int fd, const char *path)
{
	static const Dwfl_Callbacks callbacks = { .find_debuginfo = dwfl_standard_find_debuginfo };
	struct debug *debug = g_new0(struct debug, 1);
	int copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);

	debug->dwfl = dwfl_begin(&callbacks);
	debug->module = dwfl_report_elf(debug->dwfl, path, path, copy, 0, true);
	if (!debug->module)
		close(copy);
	dwfl_report_end(debug->dwfl, NULL, NULL);
	return debug;
}

void debug_free(struct debug *debug)
{
	if (!debug)
		return;
	g_clear_pointer(&debug->functions, g_hash_table_unref);
	g_clear_pointer(&debug->declarations, g_hash_table_unref);
	g_clear_pointer(&debug->inlinable, g_array_unref);
	dwfl_end(debug->dwfl);
	g_free(debug);
}

static bool names_its_parameters(Dwarf_Die *die)
{
	Dwarf_Die child;

	return !dwarf_child(die, &child) && dwarf_diename(&child);
}

static void index_function(struct debug *debug, Dwarf_Die *die)
{
	const char *name = dwarf_diename(die);
	Dwarf_Addr base, start, end;

	for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;)
		g_hash_table_insert(debug->functions, GSIZE_TO_POINTER(start),
				    g_memdup2(die, sizeof(*die)));
	if (dwarf_hasattr(die, DW_AT_inline))
		g_array_append_val(debug->inlinable, *die);
	if (name && dies_flag(die, DW_AT_external) && dies_flag(die, DW_AT_prototyped) &&
	    (!g_hash_table_contains(debug->declarations, name) || names_its_parameters(die)))
		g_hash_table_insert(debug->declarations, (char *)name,
				    g_memdup2(die, sizeof(*die)));
}

/* dwarf_getfuncs() would pass over the declarations. */
static void index_scope(struct debug *debug, Dwarf_Die *scope, unsigned depth)
{
	Dwarf_Die child;

	DIES_FOR_CHILDREN(child, scope) {
		int tag = dwarf_tag(&child);

		if (tag == DW_TAG_subprogram)
			index_function(debug, &child);
		if (depth < MAX_NESTING &&
		    (tag == DW_TAG_namespace || tag == DW_TAG_module || tag == DW_TAG_subprogram ||
		     tag == DW_TAG_lexical_block || tag == DW_TAG_class_type ||
		     tag == DW_TAG_structure_type))
			index_scope(debug, &child, depth + 1);
	}
}

bool debug_exists(struct debug *debug)
{
	Dwarf_Die unit, split;
	uint8_t type;

	if (debug->functions)
		return debug->dwarf;
	debug->functions = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	debug->declarations = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
	debug->inlinable = g_array_new(false, false, sizeof(Dwarf_Die));
	debug->dwarf = dwfl_module_getdwarf(debug->module, &debug->bias);
	/* dwz moves what several files share to one more. */
	Dwarf *files[] = { debug->dwarf, debug->dwarf ? dwarf_getalt(debug->dwarf) : NULL };

	for (size_t i = 0; i < G_N_ELEMENTS(files) && files[i]; i++)
		for (Dwarf_CU *cu = NULL;
		     !dwarf_get_units(files[i], cu, &cu, NULL, &type, &unit, &split);)
			index_scope(debug, type == DW_UT_skeleton && split.addr ? &split : &unit,
				    0);
	return debug->dwarf;
}

static bool copy_die(const Dwarf_Die *found, Dwarf_Die *die)
{
	if (found)
		*die = *found;
	return found;
}

bool debug_find_function(struct debug *debug, uint64_t vaddr, Dwarf_Die *die, uint64_t *entry)
{
	if (!debug_exists(debug))
		return false;
	*entry = vaddr - debug->bias;
	return copy_die(g_hash_table_lookup(debug->functions, GSIZE_TO_POINTER(*entry)), die);
}

bool debug_find_declaration(struct debug *debug, const char *name, Dwarf_Die *die)
{
	return debug_exists(debug) && copy_die(g_hash_table_lookup(debug->declarations, name), die);
}

static const char *symbol_of(Dwarf_Die *die)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr_integrate(die, DW_AT_linkage_name, &attribute))
		       ?: dwarf_diename(die) ?: "?";
}

static bool descend(Dwarf_Die *scope, Dwarf_Addr pc)
{
	Dwarf_Die child;

	DIES_FOR_CHILDREN(child, scope) {
		int tag = dwarf_tag(&child);

		if ((tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block) &&
		    dwarf_haspc(&child, pc) > 0)
			return copy_die(&child, scope);
	}
	return false;
}

GArray *debug_locate(struct debug *debug, uint64_t start, uint64_t vaddr)
{
	GArray *places = g_array_new(false, false, sizeof(struct source_place));
	struct source_place place = { 0 };
	Dwarf_Files *files = NULL;
	Dwarf_Line *line = NULL;
	Dwarf_Die scope, unit;
	int number = 0;

	if (debug_find_function(debug, start, &scope, &start) &&
	    dwarf_diecu(&scope, &unit, NULL, NULL)) {
		line = dwarf_getsrc_die(&unit, vaddr - debug->bias);
		dwarf_getsrcfiles(&unit, &files, NULL);
	} else if (debug->dwarf) {
		Dwarf_Addr bias;

		line = dwfl_dwarf_line(dwfl_module_getsrc(debug->module, vaddr), &bias);
	}
	for (int depth = 0; files && depth < MAX_NESTING && descend(&scope, vaddr - debug->bias);
	     depth++) {
		if (dwarf_tag(&scope) != DW_TAG_inlined_subroutine)
			continue;
		place.file =
			dwarf_filesrc(files, dies_number(&scope, DW_AT_call_file, 0), NULL, NULL);
		place.line = dies_number(&scope, DW_AT_call_line, 0);
		g_array_prepend_val(places, place);
		place.inlined = symbol_of(&scope);
	}
	dwarf_lineno(line, &number);
	place.file = dwarf_linesrc(line, NULL, NULL);
	place.line = number;
	return g_array_prepend_val(places, place);
}

static bool read_rule(Dwarf_Frame *frame, struct frame_rule *rule)
{
	Dwarf_Op room[3], *ops;
	size_t count;

	if (dwarf_frame_cfa(frame, &ops, &count) || count != 1 || ops->atom != DW_OP_bregx ||
	    ops->number >= FRAME_RULE_REGISTERS)
		return false;
	*rule = (struct frame_rule){ ops->number, .cfa_offset = (int64_t)ops->number2 };
	for (int i = 0; i < FRAME_RULE_REGISTERS; i++)
		if (!dwarf_frame_register(frame, i, room, &ops, &count) && count == 2 &&
		    ops->atom == DW_OP_call_frame_cfa && ops[1].atom == DW_OP_plus_uconst)
			rule->saved_at[i] = (int64_t)ops[1].number;
	return true;
}

bool debug_find_rule(struct debug *debug, uint64_t vaddr, struct frame_rule *rule)
{
	Dwarf_Addr bias;
	Dwarf_CFI *cfi = debug_exists(debug) ? dwfl_module_dwarf_cfi(debug->module, &bias) : NULL;
	Dwarf_Frame *frame;

	if (!cfi || dwarf_cfi_addrframe(cfi, vaddr - bias, &frame))
		return false;
	bool is_simple = read_rule(frame, rule);

	free(frame);
	return is_simple;
}

static int note_instance(Dwarf_Die *instance G_GNUC_UNUSED, void *is_found)
{
	*(bool *)is_found = true;
	return DWARF_CB_ABORT;
}

static bool has_name(Dwarf_Die *die, const char *name)
{
	const char *own = dwarf_diename(die);

	if (!own || !g_str_has_suffix(name, own))
		return false;
	g_autofree char *qualified = demangle_name(symbol_of(die), false);

	/* A function that is only ever inlined may have no linkage name to check its scope by. */
	return g_str_equal(name, own) || (qualified ? g_str_equal(name, qualified)
						    : name[strlen(name) - strlen(own) - 1] == ':');
}

bool debug_is_inlined(struct debug *debug, const char *name)
{
	bool is_found = false;

	for (guint i = 0; debug_exists(debug) && i < debug->inlinable->len && !is_found; i++) {
		Dwarf_Die *die = &g_array_index(debug->inlinable, Dwarf_Die, i), unit;

		if (!has_name(die, name) || !dwarf_diecu(die, &unit, NULL, NULL))
			continue;
		/* The instances of a shared one lie in other units, so the attribute must do. */
		is_found = dwarf_tag(&unit) == DW_TAG_partial_unit;
		dwarf_func_inline_instances(die, note_instance, &is_found);
	}
	return is_found;
}
