/* A process's mappings. `tid` must be a live thread: a zombie leader has none. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct mapping {
	uint64_t start;
	uint64_t end;
	uint64_t offset;
	uint64_t inode;
	char *path; /* empty for anonymous memory; without " (deleted)" */
	bool is_readable;
	bool is_writable;
	bool is_executable;
	bool is_shared;
};

/* Holds struct mapping, sorted. It is empty if the thread has gone. */
GArray *maps_read(int tid);
const struct mapping *maps_find(const GArray *maps, uint64_t addr);
/* Opens the very file that is mapped, even if deleted or in another mount namespace; or -1. */
int maps_open(int tid, const struct mapping *mapping);
/* An address where `size` bytes are free, all within `reach` of [start, end); or 0. */
uint64_t maps_find_room(const GArray *maps, uint64_t start, uint64_t end, uint64_t size,
			uint64_t reach);
/* Notes that some room has been taken. */
void maps_add(GArray *maps, uint64_t start, uint64_t size);
