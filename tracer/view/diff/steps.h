/* A recording as a list of entries and ends for each thread, for diff --first. */
#pragma once

#include <stdio.h>

#include "tracer/view/diff/compare.h"

#define STEPS_A_BLOCK 4096
#define STEPS_NO_BLOCK G_MAXUINT

/* Of the names alone, and of the values too. */
struct digest {
	uint64_t of[2];
};

struct noted_step {
	struct digest digest; /* of all up to it */
	const struct call_path *path;
	bool is_end;
	char *values; /* or NULL */
};

struct strand {
	char *name; /* of the thread's first function, and its turn among those that start so */
	int tid;
	uint64_t count;
	struct digest digest;
	GArray *blocks; /* struct digest, at the end of each */
	guint wanted; /* the block whose steps a second reading is to note */
	GArray *noted;
};

struct steps {
	GPtrArray *strands; /* as they first appear */
	struct call_paths *paths;
	bool has_values;
};

/* The file must be able to seek. The first reading takes steps that are all zeroes. */
bool steps_read(struct steps *steps, FILE *file, const struct limits *limits, GError **error);
void steps_clear(struct steps *steps);
