/*
 * A record of every patch, kept in the target beside the stubs, and written before the patches are.
 * If ctrace is killed, the next attach restores the code from it. It is read as untrusted input.
 */
#pragma once

#include "disasm/stub/stub.h"

#define UNDO_BYTES 7

/* One planting in one module. Its entries follow it. */
struct undo_batch {
	uint64_t self; /* its own address, which shows that it is whole */
	uint64_t previous; /* the batch before it in the same arena, or 0 */
	uint64_t base; /* that the entries' offsets count from */
	uint64_t inode; /* of the code's mapping */
	uint32_t count;
	uint32_t is_generated;
};

struct undo_entry {
	uint32_t offset;
	uint8_t len; /* 0 if the function was not patched after all */
	uint8_t original[UNDO_BYTES];
	uint8_t written[UNDO_BYTES];
};

/* The bytes of a batch with so many entries. */
uint64_t undo_log_size(uint64_t count);
/* `base` is the vaddr of the batch's base. */
struct undo_entry undo_log_entry(const struct patch *patch, const uint8_t *original, uint64_t base);

struct undo_log;

struct undo_log *undo_log_new(int memory);
void undo_log_free(struct undo_log *log);
/* Adds the chain of batches that ends at `last`, and lies in [start, end). */
void undo_log_read(struct undo_log *log, uint64_t last, uint64_t start, uint64_t end,
		   const GArray *maps);
/* Undoes each patch that still stands. Every thread must be stopped. */
bool undo_log_apply(const struct undo_log *log, GError **error);
