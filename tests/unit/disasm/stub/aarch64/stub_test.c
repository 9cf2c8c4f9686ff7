/* Capstone reads back what the stub writer encodes. */
#include <capstone.h>

#include "disasm/decode/import.h"
#include "tests/unit/disasm/sample.h"
#include "tests/unit/suites.h"

#define RET " c0035fd6 "
#define NOP " 1f2003d5 "
#define UDF " 00000000 "
#define BACK "; b #0x1004"
#define LINK_BACK "adrp x30, #0x1000; add x30, x30, #4; "
#define POOL(reg) "adrp " reg ", #0x1000; add " reg ", " reg ", #8; "

/* The first instruction of a function, and what its stub runs after the entry's probe. */
static const struct {
	const char *first;
	const char *copy;
} forms[] = {
	{ "00040091", "add x0, x0, #1" BACK },
	{ "41000010", "adrp x1, #0x1000; add x1, x1, #8" BACK },
	{ "220000b0", "adrp x2, #0x6000; add x2, x2, #0" BACK },
	{ "43000018", POOL("x3") "ldr w3, [x3]" BACK },
	{ "43000058", POOL("x3") "ldr x3, [x3]" BACK },
	{ "43000098", POOL("x3") "ldrsw x3, [x3]" BACK },
	{ "400000d8", "nop" BACK },
	{ "4400005c",
	  "stp x30, xzr, [sp, #-0x80]!; " POOL("x30") "ldr d4, [x30]; ldr x30, [sp], #0x80" BACK },
	{ "4400009c",
	  "stp x30, xzr, [sp, #-0x80]!; " POOL("x30") "ldr q4, [x30]; ldr x30, [sp], #0x80" BACK },
	{ "00010094", LINK_BACK "b #0x1400" },
	{ "a0003fd6", LINK_BACK "br x5" },
	{ "c0033fd6", "mov x16, x30; " LINK_BACK "br x16" },
	{ "02000014", "b #0x1008" },
	{ "41000054", "b.ne #0x3028; b #0x302c; b #0x1008" BACK },
	{ "460000b4", "cbz x6, #0x3028; b #0x302c; b #0x1008" BACK },
	{ "4700f8b7", "tbnz x7, #0x3f, #0x3028; b #0x302c; b #0x1008" BACK },
};

static char *disassemble(const uint8_t *bytes, size_t size, uint64_t addr)
{
	GString *text = g_string_new(NULL);
	cs_insn *insns;
	csh handle;

	ck_assert(!cs_open(CS_ARCH_ARM64, CS_MODE_ARM, &handle));
	size_t count = cs_disasm(handle, bytes, size, addr, 0, &insns);

	for (size_t i = 0; i < count; i++)
		g_string_append_printf(text, "%s%s%s%s", i ? "; " : "", insns[i].mnemonic,
				       *insns[i].op_str ? " " : "", insns[i].op_str);
	cs_free(insns, count);
	cs_close(&handle);
	return g_string_free(text, false);
}

TEST_LOOP(instruction_is_relocated, G_N_ELEMENTS(forms))
{
	g_autofree char *hex = g_strconcat("[", forms[_i].first, UDF UDF "]", NULL);
	g_autoptr(sample_t) sample = sample_new(&(struct source){ .text = hex });
	const struct plan *plan = sample_plan(sample, 0, COVER_CALLS, PROBES_JUMP);
	struct placement placement = { 0, SAMPLE_STUB, SAMPLE_RECORDER };
	g_autofree uint8_t *stub = g_malloc(plan->stub_size);
	uint32_t at = plan_find_moved(plan, SAMPLE_TEXT)->copy_at;

	ck_assert(stub_write(plan, &sample->code, &placement, stub));
	g_autofree char *copy = disassemble(stub + at, plan->stub_size - at, SAMPLE_STUB + at);

	ck_assert_str_eq(copy, forms[_i].copy);
}

/* Capstone 4 knows none of these, so they are given as the bytes that start the copy. */
static const struct {
	const char *text;
	uint64_t offset;
	const char *copy;
} new_forms[] = {
	/* cbgt x1, x2; cbeq w3, #63; cbbne w4, w5; cbhhi w6, w7; and bc.ne; each 12 bytes on. */
	{ "[610002f4" UDF UDF RET "]", 0, "410002f4 02000014 02000014 f6f7ff17" },
	{ "[6380df75" UDF UDF RET "]", 0, "4380df75 02000014 02000014 f6f7ff17" },
	{ "[6480e574" UDF UDF RET "]", 0, "4480e574 02000014 02000014 f6f7ff17" },
	{ "[66c04774" UDF UDF RET "]", 0, "46c04774 02000014 02000014 f6f7ff17" },
	{ "[71000054" UDF UDF RET "]", 0, "51000054 02000014 02000014 f6f7ff17" },
	/* retaasppc and retabsppc become adrp x16; add x16; and retaasppcr or retabsppcr x16. */
	{ "[fea3c1da" NOP "5f000055]", 8, "f0ffffd0 10020091 f00b5fd6" },
	{ "[5f2403d5 fea7c1da" NOP "5f002055]", 12, "f0ffffd0 10120091 f00f5fd6" },
};

TEST_LOOP(new_instruction_is_relocated, G_N_ELEMENTS(new_forms))
{
	g_autoptr(sample_t) sample = sample_new(&(struct source){ .text = new_forms[_i].text });
	const struct plan *plan = sample_plan(sample, 0, COVER_CALLS, PROBES_JUMP);
	struct placement placement = { 0, SAMPLE_STUB, SAMPLE_RECORDER };
	g_autoptr(GByteArray) expected = sample_bytes(new_forms[_i].copy);
	g_autofree uint8_t *stub = g_malloc(plan->stub_size);
	uint32_t at = plan_find_moved(plan, SAMPLE_TEXT + new_forms[_i].offset)->copy_at;

	ck_assert(stub_write(plan, &sample->code, &placement, stub));
	ck_assert_mem_eq(stub + at, expected->data, expected->len);
}

/* Two unallocated branch encodings, eret, and pacm before retaa. */
static const char *const refused[] = { "[" NOP "40000076" RET "]", "[40000057" RET "]",
				       "[" NOP "e0039fd6]", "[" NOP "ff2403d5 ff0b5fd6]" };

TEST_LOOP(function_with_an_unknown_branch_is_refused, G_N_ELEMENTS(refused))
{
	g_autoptr(sample_t) sample = sample_new(&(struct source){ .text = refused[_i] });

	ck_assert_int_eq(sample_plan(sample, 0, COVER_CALLS, PROBES_AUTO)->refusal,
			 REFUSE_UNDECODABLE);
}

TEST(stub_past_the_reach_of_a_branch_is_refused)
{
	g_autoptr(sample_t) sample = sample_new(&(struct source){ .text = "[" NOP RET "]" });
	const struct plan *plan = sample_plan(sample, 0, COVER_CALLS, PROBES_JUMP);
	g_autofree uint8_t *stub = g_malloc(plan->stub_size);
	uint64_t near = 127 << 20, far = 129 << 20;

	ck_assert(stub_write(plan, &sample->code, &(struct placement){ 0, near, near }, stub));
	ck_assert(!stub_write(plan, &sample->code, &(struct placement){ 0, far, far }, stub));
}

static const struct {
	const char *text;
	enum probe_mode probe_mode;
	const char *windows;
	const char *sites;
} plans[] = {
	/* bti c and paciasp stay where indirect branches land; retaa returns. */
	{ "[5f2403d5" RET "]", PROBES_AUTO, "4-8", "entry@4 return@4" },
	{ "[3f2303d5" NOP "ff0b5fd6]", PROBES_AUTO, "4-8 8-12", "entry@4 return@8" },
	/* So does whatever uses its own address: pacnbiasppc, autiasppc, and paciasp after pacm. */
	{ "[5f2403d5 fe83c1da 3f0080f3" RET "]", PROBES_AUTO, "12-16", "entry@12 return@12" },
	{ "[ff2403d5 3f2303d5" NOP "ff2403d5 bf2303d5" RET "]", PROBES_AUTO, "8-12 20-24",
	  "entry@8 return@20" },
	{ "[fea3c1da" NOP "5f000055]", PROBES_AUTO, "4-8 8-12", "entry@4 return@8" },
	/* Only cbgt leads to the second return; and a cbne back to the entry is a loop, not a call.
	 */
	{ "[410002f4" RET RET "]", PROBES_AUTO, "0-4 4-8 8-12", "entry@0 return@4 return@8" },
	{ "[" NOP "e13fe2f4" RET "]", PROBES_AUTO, "0-4 4-8 8-12", "entry@0 return@8" },
	/* ldaxr; cbnz back; stxr; cbnz back; ret. No breakpoint lies between the pair. */
	{ "[01fc5f88 e1ffff35 037c0288 a2ffff35" RET "]", PROBES_TRAP, "0! 4-8 12! 16!",
	  "entry@0 return@16" },
	/* adr x1, cases; add x1, x1, x0, lsl #2; br x1; and then two cases that nothing names. */
	{ "[61000010 2108008b 20001fd6" RET RET "]", PROBES_AUTO, "0-4 8-12 12-16 16-20",
	  "entry@0 tail@8 return@12 return@16" },
	/* A literal that reads as ret is left alone. */
	{ "[40000018" RET RET "]", PROBES_AUTO, "0-4 4-8", "entry@0 return@4" },
	/* mov sp, x5 lands; with mov x2, sp before it, it switches. */
	{ "[" NOP "bf000091" UDF "]", PROBES_AUTO, "0-4 4-8", "entry@0 land@4" },
	{ "[e2030091 bf000091" UDF "]", PROBES_AUTO, "0-4 4-8", "entry@0 switch@4" },
	/* prctl is watched, and its svc stays in place; getpid is not. */
	{ "[" NOP "e81480d2 010000d4" UDF "]", PROBES_AUTO, "0-4 4-8", "entry@0 next@4" },
	{ "[" NOP "881580d2 010000d4" UDF "]", PROBES_AUTO, "0-4", "entry@0" },
};

TEST_LOOP(function_is_planned, G_N_ELEMENTS(plans))
{
	g_autoptr(sample_t) sample = sample_new(&(struct source){ .text = plans[_i].text });

	ck_assert_int_eq(sample_plan(sample, 0, COVER_CALLS, plans[_i].probe_mode)->refusal,
			 REFUSE_NONE);
	ck_assert_str_eq(sample_windows(sample), plans[_i].windows);
	ck_assert_str_eq(sample_sites(sample), plans[_i].sites);
}

TEST(plt_entry_gives_its_slot)
{
	g_autoptr(sample_t) sample = sample_new(&(struct source){
		.text = "5f2403d5 100000b0 110e40f9 10620091 20021fd6 [" RET "]" });

	ck_assert_uint_eq(import_slot(&sample->code, SAMPLE_TEXT), 0x2018);
	ck_assert_uint_eq(import_slot(&sample->code, SAMPLE_TEXT + 8), 0);
}
