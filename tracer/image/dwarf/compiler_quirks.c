#include "tracer/image/dwarf/compiler_quirks.h"

#include "tracer/image/dwarf/dies.h"

enum {
	MAX_GLANCE = 256,
	FIRST_CLANG_WITH_CALL_SITES = 11,
	FIRST_STANDARD_CLANG = 18,
};

/* UINT64_MAX for any other compiler. */
static uint64_t clang_version(const char *producer)
{
	static const char mark[] = "clang version ";
	const char *clang = strstr(producer, mark);

	return clang ? g_ascii_strtoull(clang + strlen(mark), NULL, 10) : UINT64_MAX;
}

/* If clang and its DWARF are new enough, it describes call sites only in optimised code. */
static bool may_be_optimised(Dwarf_Die *die, const char *producer)
{
	Dwarf_Half version = 0;

	dwarf_cu_info(die->cu, &version, NULL, NULL, NULL, NULL, NULL, NULL);
	return version < 4 || clang_version(producer) < FIRST_CLANG_WITH_CALL_SITES ||
	       dwarf_hasattr(die, DW_AT_call_all_calls) ||
	       dwarf_hasattr(die, DW_AT_GNU_all_call_sites);
}

static bool has_option(const char *producer, const char *option)
{
	g_autofree char *words = g_strconcat(producer, " ", NULL),
			*word = g_strconcat(" ", option, " ", NULL);

	return strstr(words, word);
}

/* With -g1 every function looks like void f(), and its unit has no types. */
static bool is_untyped(Dwarf_Die *die, Dwarf_Die *unit)
{
	unsigned count = 0;
	Dwarf_Die child;

	if (dwarf_hasattr_integrate(die, DW_AT_type) || dies_flag(die, DW_AT_prototyped) ||
	    dies_has_child(die, DW_TAG_formal_parameter))
		return false;
	DIES_FOR_CHILDREN(child, unit) {
		int tag = dwarf_tag(&child);

		if (dwarf_hasattr(&child, DW_AT_type) ||
		    (tag != DW_TAG_subprogram && tag != DW_TAG_variable))
			return false;
		if (count++ == MAX_GLANCE)
			break;
	}
	return true;
}

struct compiler_quirks compiler_quirks_of(Dwarf_Die *die)
{
	Dwarf_Die origin = dies_origin(*die), unit, own_unit;
	Dwarf_Attribute attribute;

	if (!dwarf_diecu(&origin, &unit, NULL, NULL) || !dwarf_diecu(die, &own_unit, NULL, NULL))
		return (struct compiler_quirks){ 0 };
	int language = dwarf_srclang(&unit) < 0 ? dwarf_srclang(&own_unit) : dwarf_srclang(&unit);
	const char *producer =
		dwarf_formstring(dwarf_attr_integrate(&own_unit, DW_AT_producer, &attribute)) ?: "";
	bool is_c = language == DW_LANG_C || language == DW_LANG_C89 || language == DW_LANG_C99 ||
		    language == DW_LANG_C11;
	bool is_bold = !g_str_has_prefix(producer, "GNU ") && may_be_optimised(die, producer);

	return (struct compiler_quirks){
		.is_c_family = is_c || language == DW_LANG_C_plus_plus ||
			       language == DW_LANG_C_plus_plus_03 ||
			       language == DW_LANG_C_plus_plus_11 ||
			       language == DW_LANG_C_plus_plus_14,
		.is_rust = language == DW_LANG_Rust,
		.is_go = language == DW_LANG_Go,
		.is_fortran = g_str_has_prefix(producer, "GNU Fortran"),
		.lacks_types = language == DW_LANG_Mips_Assembler ||
			       (language != DW_LANG_Go && is_untyped(&origin, &unit)),
		.lacks_prototype = is_c && !dies_flag(die, DW_AT_prototyped),
		.may_rewrite = is_bold && !dies_flag(die, DW_AT_external),
		.may_skip_unused = is_bold,
		.hides_assignments = is_bold || g_str_has_prefix(producer, "GNU GIMPLE") ||
				     has_option(producer, "-gstrict-dwarf"),
		.lacks_tracking = has_option(producer, "-fno-var-tracking"),
		.states_convention = is_bold && dies_flag(die, DW_AT_external),
		.dialect = clang_version(producer) < FIRST_STANDARD_CLANG ? DIALECT_OLD_CLANG
									  : DIALECT_STANDARD,
	};
}
