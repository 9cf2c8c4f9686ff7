#include "tracer/names/system_libraries.h"

#include <glib.h>

#include "tracer/base/globs.h"

bool system_libraries_include(const char *name)
{
	static const char *const globs[] = {
		"lib[cm].so*",	   "lib[cm]-[0-9]*.so", "libc.musl-*",	   "ld-musl-*",
		"libmvec.so*",	   "libpthread[.-]*",	"libdl[.-]*",	   "librt[.-]*",
		"libutil[.-]*",	   "libresolv[.-]*",	"libanl[.-]*",	   "libnss_*",
		"libgcc_s.so*",	   "libstdc++.so*",	"libc++.so*",	   "libc++abi.so*",
		"libunwind.so.1*", "libatomic.so*",	"libgfortran.so*", "libstd-*.so",
		"lib[alt]san.so*", "libubsan.so*",	"libclang_rt.*",   NULL,
	};

	return globs_match(globs, name, 0);
}

bool system_libraries_is_start_up(const char *symbol)
{
	static const char *const names[] = {
		"_start",
		"_start_c",
		"_init",
		"_fini",
		"__libc_start_main",
		"__libc_start_call_main",
		"libc_start_main_stage2",
		"__libc_csu_init",
		"__libc_csu_fini",
		"_dl_relocate_static_pie",
		"frame_dummy",
		"call_weak_fn",
		"register_tm_clones",
		"deregister_tm_clones",
		"__do_global_dtors_aux",
		"__do_global_ctors_aux",
		"__cxa_finalize",
		NULL,
	};

	return g_strv_contains(names, symbol);
}

bool system_libraries_is_installed(const char *path)
{
	return g_regex_match_simple("^(/usr)?/lib(64)?/([^/]+-linux-[^/]+/)?[^/]+$", path,
				    G_REGEX_RAW, 0);
}
