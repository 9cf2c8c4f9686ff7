/*
 * Moves structs to a file, or back from its contents. One list of calls describes both ways. They
 * go as they lie in memory, so only the same build may read them, and only once they are checked.
 */
#pragma once

#include <glib.h>
#include <stdint.h>
#include <stdio.h>

struct archive {
	FILE *file; /* NULL when reading */
	const char *contents;
	uint64_t at;
};

/* Returns where the bytes are: as given when writing, and in the contents when reading. */
const void *archive_lend(struct archive *archive, const void *bytes, size_t size);
void archive_copy(struct archive *archive, void *bytes, size_t size);
void archive_array(struct archive *archive, GArray *array);
/* It may be NULL. One that is read lies in the contents. */
void archive_string(struct archive *archive, const char **string);
void archive_strings(struct archive *archive, GPtrArray *strings);

#define ARCHIVE_VALUE(archive, value) archive_copy(archive, &(value), sizeof(value))
