/* Ranges of addresses that do not overlap, each with a value. */
#pragma once

#include <glib.h>
#include <stdint.h>

struct interval_of {
	uint64_t start;
	uint64_t end;
	void *value;
};

GTree *intervals_new(void);
/* Nothing must be there. */
void intervals_add(GTree *intervals, struct interval_of interval);
/* Takes out the first piece that lies in the range. False if there is none. */
gboolean intervals_take(GTree *intervals, uint64_t start, uint64_t end, struct interval_of *piece);
void intervals_remove(GTree *intervals, uint64_t start, uint64_t end);
/* The first that ends after `addr`, or NULL. */
const struct interval_of *intervals_next(GTree *intervals, uint64_t addr);
