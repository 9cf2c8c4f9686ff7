/* The shared memory that holds one address space's rings. It grows with the number of threads. */
#pragma once

#include "tracer/catalog/catalog.h"
#include "tracer/ring/directory.h"
#include "tracer/ring/ring.h"
#include "tracer/ring/tracer_alive.h"
#include "tracer/target/inject.h"

#define POOL_NAME "ctrace"

#define POOL_MAX_SPANS 5

/* One of the pool's mappings in the target. */
struct pool_span {
	uint64_t addr;
	uint64_t size;
};

struct pool;

/* Where calls are only counted, most of each ring's room goes to a table of counts. */
struct pool *pool_new(struct injector *injector, struct tracer_alive *tracer_alive,
		      const struct needs *needs, GError **error);
/* Leaves the target's mappings alone. */
void pool_free(struct pool *pool);
void pool_unmap(struct pool *pool, struct injector *injector);
bool pool_grow(struct pool *pool, struct injector *injector, GError **error);
void pool_spans(const struct pool *pool, struct pool_span spans[POOL_MAX_SPANS]);
unsigned pool_capacity(const struct pool *pool);
/* The address, in the target, of the word that shows whether ctrace lives. */
uint64_t pool_tracer_alive(const struct pool *pool);

/* ctrace's view of the word that a waiting thread sets. */
uint32_t *pool_bell(const struct pool *pool);

/* NULL if the pool must grow first. Clearing `is_taken` gives a ring back. The large rings are kept
 * for threads that are not idle. */
struct ring *pool_take(struct pool *pool, bool is_idle);
struct directory *pool_directory(const struct pool *pool);
/* Adds those that it lacks. That must come before any probe that names one. */
void pool_write_recipes(struct pool *pool, const struct recipes *recipes);
