/* When a computed jump's targets count as known, so that the other instructions may share windows.
 */
#include "tests/unit/disasm/sample.h"
#include "tests/unit/suites.h"

/* Each check takes 10 bytes. This one is cmp $1,%edi; ja to the second case; nops. */
#define CHECK " 83ff01 771b 9090909090 "
/* lea table(%rip),%rdx; movslq (%rdx,%rdi,4),%rax; add %rdx,%rax; jmp *%rax */
#define TAKE_TABLE " 488d15 ef0f0000 "
#define SWITCH TAKE_TABLE " 486304ba 4801d0 ffe0 "
#define NO_CHECK MOV MOV
/* At offsets 26 and 32. */
#define CASES MOV "c3" MOV "c3"
#define TABLE "1af0ffff 20f0ffff"
#define JUNK " 06 "

static const struct {
	const char *name;
	const char *text;
	const char *data;
	bool is_known;
} switches[] = {
	{ "checked index", "[" CHECK SWITCH CASES JUNK "]", TABLE, true },
	{ "unchecked index", "[" NO_CHECK SWITCH CASES JUNK "]", TABLE, false },
	{ "copied index", "[83fe01 771b 89f7 909090" SWITCH CASES JUNK "]", TABLE, true },
	{ "widened index", "[80f901 771b 0fb6f9 9090" SWITCH CASES JUNK "]", TABLE, true },
	{ "check of the wrong byte", "[80fd01 771b 0fb6f9 9090" SWITCH CASES JUNK "]", TABLE,
	  false },
	{ "check of too few bytes", "[4080ff01 771a 90909090" SWITCH CASES JUNK "]", TABLE, false },
	{ "check of another register", "[83fe01 771b 9090909090" SWITCH CASES JUNK "]", TABLE,
	  false },
	{ "signed check", "[83ff01 7f1b 9090909090" SWITCH CASES JUNK "]", TABLE, false },
	{ "index grows after the check", "[83ff01 771b ffc7 909090" SWITCH CASES JUNK "]", TABLE,
	  false },
	{ "call after the check", "[83ff01 771b ffd6 909090" SWITCH CASES JUNK "]", TABLE, false },
	{ "branch past the check", "[7405 83ff01 7719 909090" SWITCH CASES JUNK "]", TABLE, false },
	{ "unreached branch past the check", "[" CHECK SWITCH CASES JUNK "ebe1]", TABLE, false },
	{ "table is cut short", "[83ff02 771b 9090909090" SWITCH CASES JUNK "]", TABLE, false },
	{ "case inside an instruction", "[83ff02 771b 9090909090" SWITCH CASES JUNK "]",
	  TABLE "1bf0ffff", false },
	{ "other base", "[" CHECK TAKE_TABLE "486304ba 4801c8 ffe0" CASES JUNK "]", TABLE, false },
	{ "other scale", "[" CHECK TAKE_TABLE "486304fa 4801d0 ffe0" CASES JUNK "]", TABLE, false },
	{ "offset is added to the base", "[" CHECK TAKE_TABLE "486304ba 4801c2 ffe2" CASES JUNK "]",
	  TABLE, true },
	/* 0f0b is ud2, and 670fb94001 is ud1. */
	{ "halt that nothing explains", "[" NO_CHECK SWITCH CASES "670fb94001]", TABLE, false },
	{ "halts after a halt", "[" MOV "741f 909090" SWITCH CASES "0f0b 670fb94001 0f0b]", TABLE,
	  true },
	{ "junk after the halts", "[" MOV "741f 909090" SWITCH CASES "0f0b 670fb94001" JUNK "]",
	  TABLE, false },
};

static bool has_window_of_several(const struct plan *plan)
{
	for (guint i = 0; i < plan->moved_count; i++)
		if (!plan->moved[i].starts_window)
			return true;
	return false;
}

TEST_LOOP(switch_allows_windows_only_if_its_cases_are_known, G_N_ELEMENTS(switches))
{
	g_autoptr(sample_t) sample = sample_new(
		&(struct source){ .text = switches[_i].text, .data = switches[_i].data });
	const struct plan *plan = sample_plan(sample, 0, COVER_CALLS, PROBES_AUTO);
	const char *sites = switches[_i].is_known ? "entry@0 return@31 return@37"
						  : "entry@0 tail@24 return@31 return@37";

	ck_assert_msg(g_str_equal(sample_sites(sample), sites), "%s: sites are %s",
		      switches[_i].name, sample_sites(sample));
	ck_assert_msg(has_window_of_several(plan) == switches[_i].is_known, "%s: windows are %s",
		      switches[_i].name, sample_windows(sample));
}

/* mov (%rbx),%rax; mov %rax,%rsi */
#define LOAD " 488b03 4889c6 "
/* lea 40(%rax),%rcx; movslq (%rax),%rax; add %rcx,%rax; jmp *%rax */
#define RELATIVE " 488d4828 486300 4801c8 ffe0 "
#define ALL_PINNED "0! 16!"

static const struct {
	const char *name;
	struct source source;
	const char *windows;
} pointers[] = {
	{ "no offset leads inside", { .text = "[" LOAD RELATIVE "]" }, "0-6 13-18" },
	/* The second word of the data, with the 40, leads to offset 3. */
	{ "an offset leads inside",
	  { .text = "[" LOAD RELATIVE "]", .data = "7f7f7f7f d7efffff" },
	  "0-3>11 6-18" },
	{ "an unaligned offset leads inside",
	  { .text = "[" LOAD RELATIVE "]", .data = "7f daefffff" },
	  "0-3>11 6-18" },
	/* nop; movslq 8(%rax),%rcx; add %rax,%rcx; jmp *%rcx */
	{ "relative vtable", { .text = "[" LOAD "0f1f00 48634808 4801c1 ffe1]" }, "0-6 13-18" },
	{ "an offset in a relative vtable leads inside",
	  { .text = "[" LOAD "0f1f00 48634808 4801c1 ffe1]", .data = "0bf0ffff" },
	  "0-3>11 6-18" },
	{ "unexplained bytes", { .text = "[" LOAD RELATIVE JUNK "]" }, ALL_PINNED },
	{ "a label is taken", { .text = "[" LOAD RELATIVE "] [488d05 f4ffffff c3]" }, ALL_PINNED },
	{ "base from another pointer",
	  { .text = "[" LOAD "488d4e28 486300 4801c8 ffe0]" },
	  ALL_PINNED },
	/* lea 40(%rax),%rcx; mov %rdi,%rax; movslq (%rax),%rax */
	{ "pointer changes in between",
	  { .text = "[488b03 488d4828 4889f8 486300 4801c8 ffe0]" },
	  ALL_PINNED },
};

TEST_LOOP(relative_pointer_pins_only_what_the_file_could_lead_to, G_N_ELEMENTS(pointers))
{
	g_autoptr(sample_t) sample = sample_new(&pointers[_i].source);

	sample_plan(sample, 0, COVER_CALLS, PROBES_AUTO);
	ck_assert_str_eq(sample_sites(sample), "entry@0 tail@16");
	ck_assert_msg(g_str_equal(sample_windows(sample), pointers[_i].windows),
		      "%s: windows are %s", pointers[_i].name, sample_windows(sample));
}
