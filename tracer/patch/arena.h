/* A run of executable memory in the target: a header, a recorder, and one module's stubs and undo
 * log. */
#pragma once

#include "tracer/patch/loaded_modules.h"
#include "tracer/target/inject.h"

/* Of every arena's address and size. */
#define ARENA_ALIGNMENT (64 << 10)
#define ARENA_MAGIC UINT64_C(0x0165636172746309)
#define ARENA_RECORDER_AT 64

/* How a later ctrace knows an arena. Its layout and the log's may change only with the magic. */
struct arena_header {
	uint64_t magic;
	uint64_t self;
	uint64_t size;
	uint64_t control;
	uint64_t last_batch; /* of the undo log, or 0 */
	uint64_t recorder_size;
};

struct stub {
	uint64_t addr;
	const struct plan *plan;
};

/* In place of a module's start: all generated code shares its arenas. */
#define ARENA_SHARED 1

struct arena {
	uint64_t addr;
	uint64_t size;
	uint64_t used;
	uint64_t module_start; /* 0 once its module has gone, when another may take it */
	uint64_t bias;
	uint64_t last_batch;
	bool is_broken; /* its recorder could not be written, so it is only to be unmapped */
	GArray *stubs; /* struct stub, sorted; replaced ones stay, since a thread may be in one */
};

uint64_t arena_size_for(uint64_t needed);
/* Maps room for one arena or several, within a jump's reach of [start, end). 0 on failure. */
uint64_t arena_map(struct injector *injector, GArray *maps, uint64_t start, uint64_t end,
		   uint64_t size, GError **error);
struct arena *arena_new(int memory, uint64_t addr, uint64_t size, uint64_t control);
struct arena *arena_copy(const struct arena *arena);
void arena_free(struct arena *arena);
/* Whether this memory has its header and its recorder. */
bool arena_is_in(const struct arena *arena, int memory);
bool arena_set_last_batch(int memory, uint64_t arena, uint64_t batch);
uint64_t arena_owner(const struct loaded_module *loaded);
/* Whether `needed` bytes of the module's stubs can go here. A free arena becomes the module's. */
bool arena_claim(struct arena *arena, const struct loaded_module *loaded, uint64_t needed);
/* Forgets the stubs of a method that is gone. An arena that has no others becomes free. */
void arena_drop_generated(struct arena *arena, uint32_t number);
const struct stub *arena_find(const struct arena *arena, uint64_t addr);
