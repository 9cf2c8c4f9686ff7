#include "tracer/view/footer.h"

#include "tests/unit/suites.h"
#include "tests/unit/tracer/view/rig.h"

static const struct {
	struct stats stats;
	const char *text;
} cases[] = {
	{ { .functions = 1, .calls = 1, .trap_hits = 1 },
	  "# 1 of 1 function traced, 1 call, 0 lost, 1 trap hit\n" },
	{ { .functions = 1, .skipped = 1, .root_ns = 1000, .overhead_ns = 120 },
	  "# 1 of 2 functions traced, 0 calls, 0 lost, 0 trap hits, overhead about 12%\n" },
	{ { .root_ns = 1000, .overhead_ns = 846000 },
	  "# 0 of 0 functions traced, 0 calls, 0 lost, 0 trap hits, overhead about 846us\n" },
};

TEST_LOOP(footer_words_its_figures, G_N_ELEMENTS(cases))
{
	struct view_options options = { 0 };
	struct rig rig;

	rig_start(&rig, NULL, options);
	footer_print(rig.output, &options, &cases[_i].stats, NULL);
	rig_expect(&rig, cases[_i].text);
}
