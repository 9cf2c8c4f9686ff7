/* The language of conditions, groups and spans' keys. It can only read. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum operation {
	OP_NUMBER,
	OP_TEXT,
	OP_PATH,
	OP_NOT,
	OP_OR,
	OP_AND,
	OP_EQUAL,
	OP_UNEQUAL,
	OP_AT_MOST,
	OP_AT_LEAST,
	OP_LESS,
	OP_MORE,
	OP_GLOB,
	OP_BITS,
};

/* Where a path starts. */
enum root {
	ROOT_PARAMETER,
	ROOT_RESULT,
	ROOT_ERRNO,
	ROOT_DURATION,
};

struct path_step {
	char *name; /* NULL for an index */
	uint64_t index;
	unsigned column;
};

struct expression {
	enum operation operation;
	struct expression *left;
	struct expression *right;
	long double number; /* wide enough for any 64-bit integer */
	GString *text; /* of a string, or of a path as it was written */
	GArray *steps; /* of a path: struct path_step, the first of which is a name */
	enum root root;
	bool is_null;
	unsigned meanings; /* how many numbers a constant has been found to stand for */
	/* If it is a lone name, that may be a constant for this. */
	const struct expression *compared;
};

/* Parses `len` bytes from `start` on. Columns count from the first byte of `text`, as 1. */
struct expression *expression_parse(const char *text, size_t start, size_t len, GError **error);
void expression_free(struct expression *expression);
/* Appends each path in it, from left to right. `expression` may be NULL. */
void expression_list_paths(const struct expression *expression, GPtrArray *paths);

static inline const struct path_step *expression_step(const struct expression *path, guint index)
{
	return &g_array_index(path->steps, struct path_step, index);
}
