/* Makes bytes from the target safe to print. */
#pragma once

/* Valid UTF-8 with no control characters: those are written as escapes. The caller frees it. */
char *text_printable(const char *bytes);
