/* The pieces of a thread's memory that a probe has copied, for the site that comes next. */
#pragma once

#include <glib.h>

#include "tracer/ring/ring.h"

/* All zeroes is an empty one. */
struct copies {
	uint8_t *all;
	size_t size;
	size_t room;
};

void copies_add(struct copies *copies, const struct ring_bytes *copy);
void copies_clear(struct copies *copies);
/* The longest run of bytes from `addr` on, of which `size` receives the number; or NULL. */
const uint8_t *copies_find(const struct copies *copies, uint64_t addr, size_t *size);
