#include "tracer/view/diff/chance.h"

#include <fnmatch.h>
#include <stddef.h>

/* The system call is no sign, since malloc makes it in every program. */
static const char *const sources[] = {
	"@(getrandom|getentropy|arc4random*)",
	"std::?(__1::)random_device::*",
	"std::sys::*::hashmap_random_keys",
	"runtime.@(mapiterinit|mapIterStart)",
	NULL,
};

/* Each is fixed at its start, since the word may also be in a template's arguments. */
static const char *const sorts[] = {
	"qsort?(_r)",
	"std::?(__1::)?(__)?(stable_|partial_|merge_|?(final_)insertion_|intro)sort[<_0-9]*",
	"std::?(__1::)?(__)@(nth_element|introselect)<*",
	"@(core|alloc)::slice::?(<impl ?T?>::|stable_)@(sort|select_nth)*",
	"<\\[*\\]>::@(sort|select_nth)*",
	"@(sort.|slices.Sort)*",
	NULL,
};

static bool matches_any(const char *const *globs, const char *name)
{
	for (; *globs; globs++)
		if (!fnmatch(*globs, name, FNM_EXTMATCH))
			return true;
	return false;
}

bool chance_is_source(const char *name)
{
	return matches_any(sources, name);
}

bool chance_is_sort(const char *name)
{
	return matches_any(sorts, name);
}
