/* The distinct stacks that allocate, as a tree in which each is kept once. */
#pragma once

#include "tracer/trace/stack.h"

struct heap_sites;

struct heap_sites *heap_sites_new(void);
void heap_sites_free(struct heap_sites *sites);
/* The kept site that equals `wanted`, whatever its index. Its caller is NULL or a kept one. */
const struct heap_site *heap_sites_keep(struct heap_sites *sites, struct heap_site wanted);
/* Applies -F and -D to a kept site, or to NULL. False if the allocation is outside the focus. */
bool heap_sites_narrow(struct heap_sites *sites, const struct calls *calls,
		       const struct heap_site **site);
