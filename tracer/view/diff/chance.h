/* Where two runs of one program differ because their data come in another order. */
#pragma once

#include <stdbool.h>

/* Whether it makes the run random: it draws a seed, as for a hash table, or walks one of Go's. */
bool chance_is_source(const char *name);
/* Whether it is a standard library's sort or selection, whose work depends most on that order. */
bool chance_is_sort(const char *name);
