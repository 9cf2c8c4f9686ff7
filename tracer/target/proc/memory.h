/* An address space's memory, through /proc. Writes go through read-only pages too. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* The descriptor keeps working after `tid` has ended, as long as the address space lives. */
int memory_open(int tid, GError **error);
bool memory_read(int memory, uint64_t addr, void *bytes, size_t size);
/* Reads as far as the program itself could, and returns how far that is. */
size_t memory_peek(int tid, uint64_t addr, void *bytes, size_t size);
/* False only if no page there is a written copy that this process alone maps. */
bool memory_has_own_pages(int tid, uint64_t addr, uint64_t size);
bool memory_write(int memory, uint64_t addr, const void *bytes, size_t size);
/* As much as is mapped. */
size_t memory_read_some(int memory, uint64_t addr, void *bytes, size_t size);
