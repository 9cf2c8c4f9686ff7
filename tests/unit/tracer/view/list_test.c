#include "tests/unit/suites.h"
#include "tests/unit/tracer/view/rig.h"

static void print_list(struct rig *rig, struct view_options options)
{
	static const struct listing rows[] = {
		{ &rig_main, PROBE_JUMP, NULL },
		{ &rig_dist, PROBE_TRAP, "too short" },
		{ &rig_hostile, PROBE_SKIP, "not code" },
	};
	g_autoptr(GArray) listings = g_array_new(false, false, sizeof(struct listing));
	g_autoptr(GPtrArray) omissions = g_ptr_array_new();

	g_array_append_vals(listings, rows, G_N_ELEMENTS(rows));
	g_ptr_array_add(omissions, "libx.so was not found");
	rig_start(rig, NULL, options);
	list_print(rig->output, &options, listings, &(struct stats){ .omissions = omissions });
}

TEST(list_text_aligns_columns_and_counts_probes)
{
	struct rig rig;

	print_list(&rig, (struct view_options){ 0 });
	rig_expect(&rig, "probe  address  function              module     reason\n"
			 "jump    0x1100  main                  app\n"
			 "trap    0x1a2b  geo_dist              libgeo.so  too short\n"
			 "skip      0x10  a\"\\n\\x7f\\xc2\\x9b\\xff  \\x1bm      not code\n"
			 "# 3 functions: 1 by jump, 1 by trap, 1 skipped\n"
			 "# libx.so was not found\n");
}

TEST(list_json_gives_a_jump_no_reason)
{
	struct rig rig;

	print_list(&rig, (struct view_options){ .json = true });
	rig_expect_start(
		&rig,
		"{'type':'function','function':'main','module':'app','address':'0x1100',"
		"'probe':'jump','reason':null}\n"
		"{'type':'function','function':'geo_dist','module':'libgeo.so','address':'0x1a2b',"
		"'probe':'trap','reason':'too short'}\n"
		"{'type':'function','function':'a\\'\\n\\u007F\\u009B\\uFFFD','module':'\\u001Bm',"
		"'address':'0x10','probe':'skip','reason':'not code'}\n"
		"{'type':'stats','functions':0,'skipped':0,'jump_sites':0,'trap_sites':0,'calls':0,"
		"'trap_hits':0,'lost':0,'partial':0,'overhead_ns':0,'pause_ns':0,'omissions':['libx.so was not found']}\n");
}
