/* Makes bytes from the target safe to print. */
#pragma once

#include <stddef.h>

/* The length of the first character if it is safe, or else 0. */
size_t text_printable_len(const char *bytes);

/* Valid UTF-8 with no control characters: those are written as escapes. The caller frees it. */
char *text_printable(const char *bytes);
