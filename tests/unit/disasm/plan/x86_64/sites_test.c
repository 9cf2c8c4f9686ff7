/* Which instructions count as a function's code, and which of them get probes. */
#include "tests/unit/disasm/sample.h"
#include "tests/unit/suites.h"

/* lea table(%rip),%rdx; movslq (%rdx,%rdi,4),%rax; add %rdx,%rax; jmp *%rax: 16 bytes */
#define SWITCH_ON_DATA " 488d15 f90f0000 486304ba 4801d0 ffe0 "
/* Cases at offsets 16 and 22. */
#define TWO_CASES MOV "c3" MOV "c3"
#define TABLE "10f0ffff 16f0ffff"
#define FRAME(start, end, ...) \
	.frame_start = SAMPLE_TEXT + (start), .frame_end = SAMPLE_TEXT + (end), \
	.frame = { __VA_ARGS__ }

static const struct {
	const char *name;
	struct source source;
	const char *sites;
	const char *windows; /* NULL if they are beside the point */
} examples[] = {
	{ "table of offsets",
	  { .text = "[" SWITCH_ON_DATA TWO_CASES "]", .data = TABLE },
	  "entry@0 return@21 return@27",
	  "0-7 16-22 22-28" },
	{ "a case only starts a window",
	  { .text = "[" SWITCH_ON_DATA TWO_CASES "]", .data = "10f0ffff 16f0ffff 1bf0ffff" },
	  "entry@0 return@21 return@27",
	  "0-7 16-22 27!" },
	/* jmp *table(,%rdi,8) */
	{ "table of addresses",
	  { .text = "[ff24fd 00200000" TWO_CASES "]",
	    .data = "0710000000000000 0d10000000000000",
	    .fixed_address = true },
	  "entry@0 tail@0 return@12 return@18",
	  "0-7 7-13 13-19" },
	{ "unknown targets",
	  { .text = "[" SWITCH_ON_DATA TWO_CASES "]" },
	  "entry@0 tail@14 return@21 return@27",
	  NULL },
	{ "indirect jump inside a frame",
	  { .text = "[50" MOV "ffe7]", FRAME(1, 8, 7, 16) },
	  "entry@0",
	  NULL },

	{ "cold part",
	  { .text = "[0f85 06000000" MOV "c3] [K" MOV "c3]" },
	  "entry@0 return@11 return@17",
	  NULL },
	{ "stripped cold part",
	  { .text = "[0f85 06000000" MOV "c3] [S" MOV "c3]" },
	  "entry@0 return@11 return@17",
	  NULL },
	{ "stripped part with a frame",
	  { .text = "[50 e9 00000000] [S" MOV "59 c3]", FRAME(1, 12, 7, 16) },
	  "entry@0 return@12",
	  NULL },
	{ "conditional tail call",
	  { .text = "[0f85 06000000" MOV "c3] [" MOV "c3]" },
	  "entry@0 return@11",
	  NULL },
	{ "jump back from a cold part is redirected",
	  { .text = "[0f85 0d000000" MOV MOV "c3] [0f0b] [K e9 f8ffffff]" },
	  "entry@0 return@16",
	  "0-6 11-17 19~" },

	{ "data that is jumped over",
	  { .text = "[" MOV "eb 04 c3c3c3c3" MOV "c3]" },
	  "entry@0 return@16",
	  "0-5 11-17" },
	{ "data after the return",
	  { .text = "[8b05 06000000" MOV "c3 c3c3c3c3]" },
	  "entry@0 return@11",
	  "0-6 6-12" },
	{ "data after a call that never returns",
	  { .text = "[8b05 05000000 e8 04000000 c3c3c3c3] [0f0b]" },
	  "entry@0",
	  "0-6" },
	{ "object after such a call",
	  { .text = "[" MOV "e8 04000000 c3c3c3c3] [0f0b]", .object = SAMPLE_TEXT + 10 },
	  "entry@0",
	  "0-5" },
	{ "data that looks like padding",
	  { .text = "[c3] 90909090 [8b05 f6ffffff c3]" },
	  "entry@0 return@0",
	  "0!" },
	{ "code that only the unwinder reaches",
	  { .text = "[" MOV "0f0b" MOV "c3]", .landing_pad = SAMPLE_TEXT + 7 },
	  "entry@0 return@12",
	  NULL },

	{ "system call of no interest",
	  { .text = "[" MOV "b8 27000000 0f05 0f0b]" },
	  "entry@0",
	  NULL },
	{ "watched system call, by a copy",
	  { .text = "[b9 9d000000 89c8 0f05 0f0b]" },
	  "entry@0 next@5",
	  NULL },
	{ "unknown system call", { .text = "[" MOV "4889f8 0f05 0f0b]" }, "entry@0 next@5", NULL },
	{ "system call that is jumped to",
	  { .text = "[" MOV "0f05 ebfc]" },
	  "entry@0 syscall@5",
	  "0-5 5!" },
	{ "end of a variable-length array",
	  { .text = "[" MOV "4889dc 0f0b]", FRAME(1, 10, 6, 16) },
	  "entry@0",
	  NULL },
};

TEST_LOOP(sites_are_found_in_code_and_only_there, G_N_ELEMENTS(examples))
{
	g_autoptr(sample_t) sample = sample_new(&examples[_i].source);

	ck_assert_int_eq(sample_plan(sample, 0, COVER_CALLS, PROBES_AUTO)->refusal, REFUSE_NONE);
	ck_assert_msg(g_str_equal(sample_sites(sample), examples[_i].sites), "%s: sites are %s",
		      examples[_i].name, sample_sites(sample));
	ck_assert_msg(!examples[_i].windows ||
			      g_str_equal(sample_windows(sample), examples[_i].windows),
		      "%s: windows are %s", examples[_i].name, sample_windows(sample));
}

TEST(unknown_targets_forbid_any_window_of_two_instructions)
{
	g_autoptr(sample_t) sample =
		sample_new(&(struct source){ .text = "[" SWITCH_ON_DATA TWO_CASES "]" });
	const struct plan *plan = sample_plan(sample, 0, COVER_CALLS, PROBES_AUTO);

	ck_assert_int_eq(plan->trap_reason, REFUSE_BRANCH_INSIDE);
	for (guint i = 0; i < plan->moved_count; i++)
		ck_assert(plan->moved[i].starts_window);
}

TEST(coverage_decides_which_sites_are_planned)
{
	g_autoptr(sample_t) sample =
		sample_new(&(struct source){ .text = "[" MOV "4889fc" MOV "c3]" });

	sample_plan(sample, 0, COVER_HIDDEN, PROBES_AUTO);
	ck_assert_str_eq(sample_sites(sample), "land@5");
	sample_plan(sample, 0, COVER_EXITS, PROBES_AUTO);
	ck_assert_str_eq(sample_sites(sample), "land@5 return@13");
	sample_plan(sample, 0, COVER_CALLS, PROBES_AUTO);
	ck_assert_str_eq(sample_sites(sample), "entry@0 land@5 return@13");
}

static const struct {
	const char *text;
	guint count;
} tail_calls[] = {
	{ "[e9 00000000] [c3]", 1 },
	{ "[" MOV "] 9090 [c3]", 1 }, /* it runs on */
	{ "[e8 02000000] 9090 [c3]", 0 }, /* a last call does not return */
};

TEST_LOOP(direct_tail_call_names_its_callee, G_N_ELEMENTS(tail_calls))
{
	g_autoptr(sample_t) sample = sample_new(&(struct source){ .text = tail_calls[_i].text });
	const struct plan *plan = sample_plan(sample, 0, COVER_CALLS, PROBES_AUTO);

	ck_assert_str_eq(sample_sites(sample), "entry@0");
	ck_assert_uint_eq(plan->tail_callee_count, tail_calls[_i].count);
	if (tail_calls[_i].count)
		ck_assert_uint_eq(plan->tail_callees[0], 1);
}

TEST(symbol_without_unwind_entry_is_code_only_if_code_calls_it)
{
	g_autoptr(sample_t) sample =
		sample_new(&(struct source){ .text = "[e8 02000000 c3] [N c3] [N c3] c3" });

	ck_assert_uint_eq(sample->survey->ranges->len, 3);
	ck_assert(!survey_range(sample->survey, 1)->is_known_code);
	ck_assert(survey_range(sample->survey, 2)->is_known_code);
}

TEST(call_reveals_an_undeclared_function)
{
	g_autoptr(sample_t) sample =
		sample_new(&(struct source){ .text = "[e8 01000000 c3]" MOV "c3" });

	ck_assert_uint_eq(survey_function_at(sample->survey, SAMPLE_TEXT + 6), 1);
	sample_plan(sample, 1, COVER_CALLS, PROBES_AUTO);
	ck_assert_str_eq(sample_sites(sample), "entry@6 return@11");
}
