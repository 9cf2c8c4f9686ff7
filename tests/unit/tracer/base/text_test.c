#include "tracer/base/text.h"

#include <glib.h>

#include "tests/unit/suites.h"

static const char *const cases[][2] = {
	{ "", "" },
	{ "std::map<int, char>::at", "std::map<int, char>::at" },
	{ "größe_長さ", "größe_長さ" },
	{ "a\nb\tc\r", "a\\nb\\tc\\x0d" },
	{ "\033[2J\x7f", "\\x1b[2J\\x7f" },
	{ "\xc2\x9b", "\\xc2\\x9b" }, /* the C1 form of ESC [ */
	{ "\xe2\x80\x8f", "\\xe2\\x80\\x8f" }, /* right-to-left mark */
	{ "\xff!", "\\xff!" },
	{ "\xc0\x8a", "\\xc0\\x8a" }, /* an overlong newline */
	{ "\xed\xa0\x80", "\\xed\\xa0\\x80" }, /* a surrogate */
	{ "\xef\xbf\xbe\xef\xbf\xbf", "\\xef\\xbf\\xbe\\xef\\xbf\\xbf" }, /* not in XML */
	{ "cut\xe9\x95", "cut\\xe9\\x95" },
};

TEST_LOOP(printable_text_escapes_only_what_is_unsafe, G_N_ELEMENTS(cases))
{
	g_autofree char *text = text_printable(cases[_i][0]);

	ck_assert_str_eq(text, cases[_i][1]);
}
