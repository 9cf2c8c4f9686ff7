/* --allocator and --deallocator: a program's own pools, whose size or block is an expression. */
#pragma once

#include "tracer/feature/heap/allocators.h"
#include "tracer/feature/options.h"
#include "tracer/value/value_source.h"

/* NULL, with an error, if one does not parse. */
struct own_allocators *own_allocators_new(struct catalog *catalog,
					  const struct feature_options *options, GError **error);
void own_allocators_free(struct own_allocators *all);
/* NULL if it is none. For each routine of a new module. */
const struct allocator *own_allocators_find(struct own_allocators *all, struct routine *routine);
void own_allocators_capture(const struct own_allocator *own, struct capture *capture);
/* Its size or its block, at its entry. */
bool own_allocators_read(const struct own_allocator *own, struct value_source source,
			 uint64_t *value);
/* Appends a sentence, which the array frees, for each that fits no function. */
void own_allocators_warn(const struct own_allocators *all, GPtrArray *warnings);
