#include "tracer/image/demangle.h"

#include <glib.h>

#include "tests/unit/suites.h"

/* A symbol, its name, and its name with parameters. */
static const char *const cases[][3] = {
	{ "main", NULL, NULL },
	{ "", NULL, NULL },
	{ "_", NULL, NULL },
	{ "_Z", NULL, NULL },
	{ "_Z99cut", NULL, NULL },
	{ "i", NULL, NULL }, /* a mangled type, but no symbol's */
	{ "_ZNK3geo5Shape4areaEi", "geo::Shape::area", "geo::Shape::area(int) const" },
	{ "_Z3maxIiET_S0_S0_", "max<int>", "max<int>(int, int)" },
	{ "_Z4stepi.constprop.0.isra.0", "step.constprop.0.isra.0",
	  "step(int).constprop.0.isra.0" },
	{ "_ZN4core3fmt5write17h0123456789abcdefE", "core::fmt::write", "core::fmt::write" },
	{ "_RNvCs1234_3geo4area.llvm.42", "geo::area.llvm.42", "geo::area.llvm.42" },
};

TEST_LOOP(symbol_is_demangled_and_keeps_its_suffix, G_N_ELEMENTS(cases))
{
	g_autofree char *name = demangle_name(cases[_i][0], false);
	g_autofree char *with_parameters = demangle_name(cases[_i][0], true);

	ck_assert_pstr_eq(name, cases[_i][1]);
	ck_assert_pstr_eq(with_parameters, cases[_i][2]);
}

TEST(stem_ends_at_the_first_clone_suffix)
{
	ck_assert_uint_eq(demangle_stem_len("step.part.0.isra.0"), strlen("step"));
	ck_assert_uint_eq(demangle_stem_len("main.partition"), strlen("main.partition"));
}
