/* Text for people to read: bytes from the target made safe, and plurals. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* The length of the first character if it is safe, or else 0. */
size_t text_printable_len(const char *bytes);

/* Valid UTF-8 with no control characters: those are written as escapes. The caller frees it. */
char *text_printable(const char *bytes);

static inline const char *text_plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}
