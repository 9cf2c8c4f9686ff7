/* Lists of shell patterns. */
#pragma once

#include <fnmatch.h>
#include <stdbool.h>

/* The list ends with NULL, and `flags` are fnmatch()'s. Nothing matches a NULL text. */
static inline bool globs_match(const char *const *globs, const char *text, int flags)
{
	for (; text && *globs; globs++)
		if (!fnmatch(*globs, text, flags))
			return true;
	return false;
}
