/* The kinds of argument that system calls take. */
#pragma once

#include "tracer/catalog/recipes.h"
#include "tracer/syscall/argument.h"

enum {
	COPY_STRING = 0xfffe, /* as many bytes as -s says */
	COPY_BY_STOP = 0xffff, /* what it needs is not only in memory */
};

struct kind {
	const char *name;
	void (*put)(const struct argument *argument);
	uint16_t size; /* of what it points to, which a probe copies */
	/* May be NULL. Adds the copies of what that, in turn, points to. */
	void (*copy_more)(GArray *recipe, struct origin from, uint32_t max_string);
	/* May be NULL. False if this call has no use for it, nor for any after it. */
	bool (*is_used)(const struct syscall *call, unsigned index);
};

/* NULL if there is none. */
const struct kind *kinds_find(const char *name);
