#include "tracer/view/diff/chance.h"

#include <stddef.h>

#include "tracer/base/globs.h"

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

bool chance_is_source(const char *name)
{
	return globs_match(sources, name, FNM_EXTMATCH);
}

bool chance_is_sort(const char *name)
{
	return globs_match(sorts, name, FNM_EXTMATCH);
}
