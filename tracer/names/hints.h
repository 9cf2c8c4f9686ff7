/* Something to know a function with no name by. */
#pragma once

#include "disasm/survey/survey.h"
#include "tracer/image/image.h"

/* Reads all of a file's code. Maps a function's address to a short string that only it refers to.
 */
GHashTable *hints_find_strings(const struct image *image, const struct survey *survey);
/* Words such as `has "text"` or `wraps malloc`, or NULL. The caller frees them. */
char *hints_describe(const struct image *image, const struct range *range, GHashTable *strings);
