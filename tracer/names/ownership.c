#include "tracer/names/ownership.h"

#include <fnmatch.h>
#include <glib.h>

#include "tracer/base/globs.h"
#include "tracer/names/short_name.h"
#include "tracer/names/system_libraries.h"

static const char *const start_up_names[] = {
	"_GLOBAL__sub_[ID]_*",	  "_GLOBAL__[ID]_*", "__static_initialization_and_destruction_*",
	"__cxx_global_var_init*", "runtime.doInit*", "*[a-z0-9].init",
	"*[a-z0-9].init.[0-9]*",  "*.resolver",	     NULL,
};

static const char *const library_names[] = {
	/* C++ */
	"std::*",
	"__gnu_cxx::*",
	"__cxxabiv1::*",
	"__cxa_*",
	"__clang_call_terminate",
	"operator new*",
	"operator delete*",
	/* Rust, whose standard library has these crates in it too */
	"core::*",
	"alloc::*",
	"hashbrown::*",
	"__rust*",
	"__rdl_*",
	"rust_begin_unwind",
	"rust_panic",
	"rust_eh_personality",
	"panic_unwind::*",
	"compiler_builtins::*",
	"[[&*(]*::*",
	"[iuf][0-9]*::*",
	"[iu]size::*",
	"str::*",
	"char::*",
	"bool::*",
	/* Go's assembly */
	"_rt0_*",
	"gogo",
	"callRet",
	"gosave_systemstack_switch",
	"setg_gcc",
	"aeshashbody",
	"cmpbody",
	"countbody",
	"indexbody",
	"indexbytebody",
	"memeqbody",
	NULL,
};

static const char *const go_packages[] = {
	"archive",  "bufio",   "bytes",	  "cmp",      "compress", "container", "context", "crypto",
	"database", "debug",   "embed",	  "encoding", "errors",	  "expvar",    "flag",	  "fmt",
	"go",	    "hash",    "html",	  "image",    "index",	  "internal",  "io",	  "iter",
	"log",	    "maps",    "math",	  "mime",     "net",	  "os",	       "path",	  "plugin",
	"reflect",  "regexp",  "runtime", "slices",   "sort",	  "strconv",   "strings", "sync",
	"syscall",  "testing", "text",	  "time",     "type",	  "unicode",   "unique",  "vendor",
	"weak",	    NULL,
};

static const char *const library_files[] = {
	"/usr/include/*",   "/usr/local/include/*",
	"/usr/lib/*",	    "*/include/c++/*",
	"/rustc/*",	    "/rust/deps/*",
	"/usr/src/rustc-*", "*cargo/registry/*",
	"*/pkg/mod/*@v*",   NULL,
};

/* A compiler's clone of a C function, such as sort.part.0, has a dot too. */
static bool is_in_go_library(const char *name)
{
	size_t len = strcspn(name, "./:");
	g_autofree char *package = g_strndup(name, len);
	bool is_clone = !fnmatch("*.[0-9]*", name, 0) || g_str_has_suffix(name, ".cold");

	return name[len] && !g_str_has_prefix(name + len, "::") &&
	       g_strv_contains(go_packages, package) &&
	       (!is_clone || strpbrk(name, "/(") || strstr(name, ".func"));
}

enum author ownership_judge(const struct function *function, const char *file)
{
	g_autofree char *name = short_name_of(function->full_name, (struct short_form){ 0 });

	if (globs_match(start_up_names, name, 0) || system_libraries_is_start_up(name))
		return AUTHOR_START_UP;
	return system_libraries_include(function->module) || globs_match(library_names, name, 0) ||
			       is_in_go_library(function->full_name) ||
			       globs_match(library_files, file, 0)
		       ? AUTHOR_LIBRARY
		       : AUTHOR_USER;
}
