/* Tells whether pages of a target still hold what they did, at less cost than a copy of them. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define DIGESTS_PAGE 4096U /* no larger than any real page */
#define DIGESTS_RUN 16U /* pages for one system call */

/* Never 0, which stands for a page that does not matter. */
uint64_t digests_of_page(const uint8_t *bytes);
/* `digests` has a uint64_t for each page, from the one that holds `start`. */
bool digests_hold(int memory, uint64_t start, const GArray *digests);
