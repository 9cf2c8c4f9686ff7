/* The kinds of argument that system calls take. */
#pragma once

#include "tracer/syscall/argument.h"

#define KINDS_MOST_COPIES 3

enum {
	COPY_STRING = 0xfffe, /* as many bytes as -s says */
	COPY_BY_STOP = 0xffff, /* too much, or too scattered, for a probe */
};

/* The first copy is of what the argument points to. Each other follows a pointer in the last. */
struct copy {
	uint16_t size; /* 0 for none */
	uint8_t pointer_at;
};

struct kind {
	const char *name;
	void (*put)(const struct argument *argument);
	struct copy copies[KINDS_MOST_COPIES];
	/* May be NULL. False if this call has no use for it, nor for any after it. */
	bool (*is_used)(const struct syscall *call, unsigned index);
};

/* NULL if there is none. */
const struct kind *kinds_find(const char *name);
