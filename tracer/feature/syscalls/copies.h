/* The pieces of a thread's memory that were copied for the system call that it is making. */
#pragma once

#include "tracer/ring/ring.h"
#include "tracer/syscall/argument.h"

/* All zeroes is an empty one. */
struct copies {
	GByteArray *all;
	int stopped_tid; /* while set, memory is read from the thread itself, and kept */
};

void copies_add(struct copies *copies, const struct ring_bytes *copy);
void copies_empty(struct copies *copies);
void copies_clear(struct copies *copies);
/* For a struct syscall_source. */
size_t copies_peek(void *copies, uint64_t addr, void *bytes, size_t size);
