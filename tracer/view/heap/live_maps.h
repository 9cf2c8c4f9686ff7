/* The anonymous memory that a program has mapped for itself, by stack. */
#pragma once

#include "tracer/trace/sink.h"

struct mapped_totals {
	const struct heap_site *site; /* may be NULL */
	uint64_t mappings;
	uint64_t bytes;
	uint64_t kept_bytes; /* never unmapped */
};

struct live_maps {
	struct mapped_totals overall;
	GPtrArray *stacks;

	GHashTable *by_site;
	GHashTable *spaces; /* number to intervals */
};

struct live_maps *live_maps_new(void);
void live_maps_free(struct live_maps *maps);
/* Takes any event, and ignores those that are not its own. */
void live_maps_add(struct live_maps *maps, const struct heap_event *event);
/* Puts the largest stacks first. */
void live_maps_sort(struct live_maps *maps);
