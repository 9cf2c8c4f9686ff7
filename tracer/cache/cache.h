/* Keeps what has been found out about files from one run to the next. */
#pragma once

#include "tracer/cache/entry.h"

struct cache;

/* NULL if there is no folder that can be trusted. */
struct cache *cache_new(void);
void cache_free(struct cache *cache);
/*
 * The name of a file's entry, which the caller frees. `symbols_fd` is its separate debug file, or
 * -1. Runs that plan in different ways give different `variants`.
 */
char *cache_name(const struct cache *cache, const struct image *image, int fd, int symbols_fd,
		 uint64_t variant);
/* These two do as entry_read() and entry_write(). Several threads may use one cache at once. */
bool cache_read(const struct cache *cache, const char *name, struct entry *entry);
void cache_write(const struct cache *cache, const char *name, struct entry *entry,
		 const struct plan *const *plans);
/* Brings it back under its bound. */
void cache_trim(const struct cache *cache);
