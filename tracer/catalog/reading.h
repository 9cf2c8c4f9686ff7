/* Reads and surveys one file, or takes all that from the cache. It may run on any thread. */
#pragma once

#include "tracer/cache/cache.h"
#include "tracer/image/dwarf/debug_files.h"

struct reading {
	int fd;
	char *path;
	struct debug_files debug_files;
	const struct cache *cache; /* may be NULL */
	uint64_t variant;

	struct entry entry; /* these three are the result. With an error, it has no image. */
	char *cache_name; /* NULL if it is not to be kept */
	GError *error;
};

/* Takes over `fd`. Debug files are looked for under `root` too, unless it is NULL. */
struct reading *reading_new(int fd, const char *path, const char *root, const struct cache *cache,
			    uint64_t variant);
void reading_run(struct reading *reading);
void reading_free(struct reading *reading);
/* Surveys an image that has been read whole. Takes it over; it may be NULL. */
struct entry reading_survey(struct image *image);
