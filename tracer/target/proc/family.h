/* Questions that take a look at every process. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Both arrays hold int. Parents come before their children, and any that has ended is left out. */
GArray *family_descendants(const GArray *roots);
bool family_shares_memory(int tid, int other);
/* Another process that runs in the same memory, or 0. */
int family_find_sharer(int pid, int tid);
