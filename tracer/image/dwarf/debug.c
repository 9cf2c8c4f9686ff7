#include "tracer/image/dwarf/debug.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <unistd.h>

#include "tracer/image/demangle.h"
#include "tracer/image/dwarf/dies.h"
#include "tracer/image/dwarf/folding.h"
#include "tracer/image/dwarf/source_files.h"
#include "tracer/image/dwarf/unreadable.h"
#include "tracer/image/frame_rules.h"

enum {
	MAX_NESTING = 256
};

#define AT_GO_RUNTIME_TYPE 0x2904

struct debug {
	Dwfl *dwfl;
	Dwfl_Module *module;
	Dwarf *dwarf;
	Dwarf *shared; /* what dwz has moved out, if libdw would not find it */
	int shared_fd;
	Dwarf_Addr bias;
	GHashTable *functions; /* address to Dwarf_Die; NULL until the DWARF has been read */
	GHashTable *declarations; /* name to Dwarf_Die */
	GHashTable *go_types; /* the runtime's address for a type to its Dwarf_Die */
	GHashTable *inlined; /* an entry's address to its Dwarf_Die; NULL until needed */
	GHashTable *discarded; /* a unit to the size of the largest code that the linker dropped */
	struct folding *folding;
	char *package; /* the name of the .dwp file beside it, or NULL */
	char *fault;
};

struct debug *debug_new(int fd, const char *path, struct debug_files files, const GArray *symbols,
			bool may_download)
{
	static const Dwfl_Callbacks near = { .find_debuginfo = dwfl_build_id_find_debuginfo },
				    anywhere = { .find_debuginfo = dwfl_standard_find_debuginfo };
	struct debug *debug = g_new0(struct debug, 1);
	g_autofree char *package = g_strconcat(path, ".dwp", NULL);
	int copy = fcntl(files.own >= 0 ? files.own : fd, F_DUPFD_CLOEXEC, 0);

	debug->shared_fd = files.shared >= 0 ? fcntl(files.shared, F_DUPFD_CLOEXEC, 0) : -1;
	debug->folding = folding_new(symbols);
	debug->package = access(package, F_OK) ? NULL : g_path_get_basename(package);
	debug->dwfl = dwfl_begin(may_download ? &anywhere : &near);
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
	g_clear_pointer(&debug->go_types, g_hash_table_unref);
	g_clear_pointer(&debug->inlined, g_hash_table_unref);
	g_clear_pointer(&debug->discarded, g_hash_table_unref);
	folding_free(debug->folding);
	dwfl_end(debug->dwfl);
	dwarf_end(debug->shared);
	if (debug->shared_fd >= 0)
		close(debug->shared_fd);
	g_free(debug->package);
	g_free(debug->fault);
	g_free(debug);
}

static bool names_its_parameters(Dwarf_Die *die)
{
	Dwarf_Die child;

	return !dwarf_child(die, &child) && dwarf_diename(&child);
}

/* False if the linker has dropped the code, which it shows by an address of 0, 1, -1 or -2. */
static bool index_range(struct debug *debug, Dwarf_Die *die, Dwarf_Addr start, Dwarf_Addr end)
{
	if (start <= 1 && end > GPOINTER_TO_SIZE(g_hash_table_lookup(debug->discarded, die->cu)))
		g_hash_table_insert(debug->discarded, die->cu, GSIZE_TO_POINTER(end));
	if (start <= 1 || start >= UINT64_MAX - 1)
		return false;
	Dwarf_Die *earlier = g_hash_table_lookup(debug->functions, GSIZE_TO_POINTER(start));

	if (earlier)
		folding_note_pair(debug->folding, start + debug->bias, earlier, die);
	g_hash_table_insert(debug->functions, GSIZE_TO_POINTER(start),
			    g_memdup2(die, sizeof(*die)));
	return true;
}

static void index_function(struct debug *debug, Dwarf_Die *die)
{
	const char *name = dwarf_diename(die);
	Dwarf_Addr base, start, end;
	bool has_code = false;

	for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;)
		has_code |= index_range(debug, die, start, end);
	if (!has_code)
		folding_note_codeless(debug->folding, die);
	if (name && dies_flag(die, DW_AT_external) && dies_flag(die, DW_AT_prototyped) &&
	    (!g_hash_table_contains(debug->declarations, name) || names_its_parameters(die)))
		g_hash_table_insert(debug->declarations, (char *)name,
				    g_memdup2(die, sizeof(*die)));
}

static void index_go_type(struct debug *debug, Dwarf_Die *die)
{
	Dwarf_Attribute attribute;
	Dwarf_Addr addr;

	if (!dwarf_formaddr(dwarf_attr(die, AT_GO_RUNTIME_TYPE, &attribute), &addr) && addr)
		g_hash_table_insert(debug->go_types, GSIZE_TO_POINTER(addr),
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
		else if (!depth && dwarf_hasattr(&child, AT_GO_RUNTIME_TYPE))
			index_go_type(debug, &child);
		if (depth < MAX_NESTING &&
		    (tag == DW_TAG_namespace || tag == DW_TAG_module || tag == DW_TAG_subprogram ||
		     tag == DW_TAG_lexical_block || tag == DW_TAG_class_type ||
		     tag == DW_TAG_structure_type))
			index_scope(debug, &child, depth + 1);
	}
}

static void index_file(struct debug *debug, Dwarf *file)
{
	Dwarf_Die unit, split;
	uint8_t type;

	for (Dwarf_CU *cu = NULL; !dwarf_get_units(file, cu, &cu, NULL, &type, &unit, &split);) {
		if (type == DW_UT_skeleton && !split.addr && !debug->fault)
			debug->fault = unreadable_split_unit(&unit, debug->package);
		index_scope(debug, type == DW_UT_skeleton && split.addr ? &split : &unit, 0);
	}
}

bool debug_exists(struct debug *debug)
{
	if (debug->functions)
		return debug->dwarf;
	debug->functions = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	debug->declarations = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
	debug->go_types = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	debug->discarded = g_hash_table_new(NULL, NULL);
	debug->dwarf = dwfl_module_getdwarf(debug->module, &debug->bias);
	debug->fault = unreadable_sections(debug->module, debug->dwarf);
	/* The sections that were too small to be compressed mean nothing without the others. */
	if (debug->fault)
		debug->dwarf = NULL;
	if (!debug->dwarf)
		return false;
	debug->shared = debug->shared_fd >= 0 ? dwarf_begin(debug->shared_fd, DWARF_C_READ) : NULL;
	if (debug->shared)
		dwarf_setalt(debug->dwarf, debug->shared);
	index_file(debug, debug->dwarf);
	/* dwz moves the DWARF that several files share into a separate file. */
	index_file(debug, dwarf_getalt(debug->dwarf));
	return true;
}

const char *debug_fault(struct debug *debug)
{
	debug_exists(debug);
	return debug->fault;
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

bool debug_is_folded(struct debug *debug, uint64_t vaddr)
{
	Dwarf_Die die;
	uint64_t entry;
	bool is_described = debug_find_function(debug, vaddr, &die, &entry);

	return debug->dwarf && folding_is_folded(debug->folding, vaddr, is_described ? &die : NULL);
}

bool debug_find_declaration(struct debug *debug, const char *name, Dwarf_Die *die)
{
	return debug_exists(debug) && copy_die(g_hash_table_lookup(debug->declarations, name), die);
}

bool debug_find_go_type(struct debug *debug, uint64_t addr, Dwarf_Die *die)
{
	return debug_exists(debug) &&
	       copy_die(g_hash_table_lookup(debug->go_types, GSIZE_TO_POINTER(addr)), die);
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

/* The unit that says it holds the code. Dwfl would take the gap after a unit to be part of it. */
static bool find_unit(struct debug *debug, Dwarf_Addr pc, Dwarf_Die *unit)
{
	return debug->dwarf && dwarf_addrdie(debug->dwarf, pc, unit);
}

/* NULL unless the row starts at `first` or later, and so is not left over from earlier code. */
static Dwarf_Line *find_line(const struct debug *debug, Dwarf_Die *unit, Dwarf_Addr first,
			     Dwarf_Addr pc)
{
	Dwarf_Line *line = dwarf_getsrc_die(unit, pc);
	Dwarf_Addr start;

	/* The rows of discarded code count up from 0, and libdw sorts them in with the others. */
	if (dwarf_lineaddr(line, &start) || start < first ||
	    start <= GPOINTER_TO_SIZE(g_hash_table_lookup(debug->discarded, unit->cu)))
		return NULL;
	return line;
}

static void add_inlined(GArray *places, struct source_place *place, Dwarf_Files *files,
			Dwarf_Die scope, Dwarf_Addr pc)
{
	for (int depth = 0; files && depth < MAX_NESTING && descend(&scope, pc); depth++) {
		if (dwarf_tag(&scope) != DW_TAG_inlined_subroutine)
			continue;
		place->file = source_files_of(files, &scope, DW_AT_call_file);
		place->line = dies_number(&scope, DW_AT_call_line, 0);
		g_array_prepend_val(places, *place);
		place->inlined = dies_symbol(&scope);
	}
}

GArray *debug_locate(struct debug *debug, uint64_t start, uint64_t vaddr)
{
	GArray *places = g_array_new(false, false, sizeof(struct source_place));
	struct source_place place = { 0 };
	Dwarf_Files *files = NULL;
	Dwarf_Line *line = NULL;
	Dwarf_Die scope, unit;
	uint64_t entry = 0;
	int number = 0;

	if (!debug_exists(debug) || debug_is_folded(debug, start))
		return g_array_append_val(places, place);
	Dwarf_Addr pc = vaddr - debug->bias;

	if (debug_find_function(debug, start, &scope, &entry) && dwarf_haspc(&scope, pc) > 0 &&
	    dwarf_diecu(&scope, &unit, NULL, NULL)) {
		line = find_line(debug, &unit, 0, pc);
		dwarf_getsrcfiles(&unit, &files, NULL);
		add_inlined(places, &place, files, scope, pc);
	} else if (find_unit(debug, pc, &unit)) {
		/* A cold part may lie before its function. */
		line = find_line(debug, &unit, start && entry <= pc ? entry : 0, pc);
		dwarf_getsrcfiles(&unit, &files, NULL);
	}
	dwarf_lineno(line, &number);
	place.file = source_files_full_path(files, dwarf_linesrc(line, NULL, NULL));
	place.line = number;
	return g_array_prepend_val(places, place);
}

bool debug_is_implicit(struct debug *debug, uint64_t vaddr)
{
	Dwarf_Die die;
	uint64_t entry;

	return debug_find_function(debug, vaddr, &die, &entry) &&
	       dies_flag(&die, DW_AT_artificial) &&
	       !g_str_has_prefix(dwarf_diename(&die) ?: "", "operator()");
}

const char *debug_find_producer(struct debug *debug, uint64_t vaddr)
{
	Dwarf_Attribute attribute;
	Dwarf_Die die, unit;
	uint64_t entry;

	return debug_find_function(debug, vaddr, &die, &entry) &&
			       dwarf_diecu(&die, &unit, NULL, NULL)
		       ? dwarf_formstring(dwarf_attr(&unit, DW_AT_producer, &attribute))
		       : NULL;
}

struct source_place debug_locate_function(struct debug *debug, uint64_t vaddr)
{
	struct source_place place = { 0 };
	Dwarf_Die die;
	uint64_t entry;

	if (debug_find_function(debug, vaddr, &die, &entry) && !debug_is_folded(debug, vaddr)) {
		place.file = source_files_of_declaration(&die);
		place.line = dies_number(&die, DW_AT_decl_line, 0);
	}
	if (place.file && place.line)
		return place;
	g_autoptr(GArray) places = debug_locate(debug, vaddr, vaddr);

	return g_array_index(places, struct source_place, places->len - 1);
}

bool debug_find_rule(struct debug *debug, uint64_t vaddr, struct frame_rule *rule)
{
	Dwarf_Addr bias;
	Dwarf_CFI *cfi = debug_exists(debug) ? dwfl_module_dwarf_cfi(debug->module, &bias) : NULL;

	return cfi && frame_rules_find(cfi, vaddr - bias, rule);
}

static void note_inlined(GHashTable *inlined, Dwarf_Die *scope, unsigned depth)
{
	Dwarf_Die child, origin;

	DIES_FOR_CHILDREN(child, scope) {
		int tag = dwarf_tag(&child);

		if (tag == DW_TAG_inlined_subroutine &&
		    dies_follow(&child, DW_AT_abstract_origin, &origin) &&
		    !g_hash_table_contains(inlined, origin.addr))
			g_hash_table_insert(inlined, origin.addr,
					    g_memdup2(&origin, sizeof(origin)));
		if (depth < MAX_NESTING &&
		    (tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block))
			note_inlined(inlined, &child, depth + 1);
	}
}

/* NULL unless it matches. */
static char *match_name(Dwarf_Die *die, const char *glob, bool is_exact)
{
	const char *own = dwarf_diename(die), *last = strrchr(glob, ':');

	if (!own || (is_exact && !g_str_has_suffix(glob, own)))
		return NULL;
	g_autofree char *qualified = demangle_name(dies_symbol(die), false);

	if (is_exact ? !g_strcmp0(glob, qualified) : qualified && !fnmatch(glob, qualified, 0))
		return g_steal_pointer(&qualified);
	/* A function that is only ever inlined may have no linkage name to check its scope by. */
	if (is_exact &&
	    (g_str_equal(glob, own) || (!qualified && last && g_str_equal(last + 1, own))))
		return g_strdup(glob);
	return fnmatch(glob, own, 0) ? NULL : g_strdup(own);
}

char *debug_find_inlined(struct debug *debug, const char *glob)
{
	bool is_exact = !strpbrk(glob, "*?[");
	char *first = NULL;
	GHashTableIter all;
	gpointer die;

	if (!debug_exists(debug))
		return NULL;
	if (!debug->inlined) {
		debug->inlined = g_hash_table_new_full(NULL, NULL, NULL, g_free);
		for (g_hash_table_iter_init(&all, debug->functions);
		     g_hash_table_iter_next(&all, NULL, &die);)
			note_inlined(debug->inlined, die, 0);
	}
	for (g_hash_table_iter_init(&all, debug->inlined);
	     g_hash_table_iter_next(&all, NULL, &die);) {
		g_autofree char *name = match_name(die, glob, is_exact);

		if (name && (!first || strcmp(name, first) < 0)) {
			g_free(first);
			first = g_steal_pointer(&name);
		}
	}
	return first;
}
