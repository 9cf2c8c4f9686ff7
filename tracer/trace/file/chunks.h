/* The outer layer of a trace file: its header, and its checksummed chunks. See ctrace(5). */
#pragma once

#include <stdint.h>
#include <stdio.h>

#include "tracer/base/output.h"

#define CHUNKS_MAGIC "\211ctrace\n"
#define CHUNKS_MAX_SIZE (64 << 20)

/* Events repeat and times do not, so each is compressed apart. */
enum column {
	COLUMN_EVENTS,
	COLUMN_TIMES,
	COLUMN_COUNT,
};

struct span {
	uint8_t *start;
	uint8_t *end;
};

struct chunks;

struct chunks *chunks_new(void);
void chunks_free(struct chunks *chunks);
/* Takes COLUMN_COUNT columns. The first chunk comes after the file's header. */
void chunks_write(struct chunks *chunks, struct output *output, const struct span *columns);
uint64_t chunks_next_offset(const struct chunks *chunks);
void chunks_write_trailer(struct output *output, uint64_t index_at);

/* Seeks to the index, by way of the trailer. */
bool chunks_find_index(FILE *file);
/* False if more than a trailer is left. */
bool chunks_skip_trailer(FILE *file);
bool chunks_read_header(FILE *file, GError **error);
/* The columns are good until the next call. If the file ends first, this fails with no error. */
bool chunks_read(struct chunks *chunks, FILE *file, struct span columns[COLUMN_COUNT],
		 GError **error);
