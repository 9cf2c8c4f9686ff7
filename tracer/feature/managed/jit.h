/* Puts probes in the methods that one address space compiles as it runs. */
#pragma once

#include "tracer/feature/managed/code_map.h"
#include "tracer/feature/managed/jit_entry_traps.h"
#include "tracer/runtime/runtime.h"
#include "tracer/state/thread.h"

struct jit *jit_new(struct address_space *space, const struct runtime *runtime,
		    struct jit_entry_traps *traps, struct code_map *map);
void jit_free(struct jit *jit);
/* From now on each method in the map gets probes. Every thread must be held, or none be in one. */
void jit_follow(struct jit *jit, int tid);
/* The thread has written to what may be the map. False if a new method had no entry trap. */
bool jit_on_write(struct jit *jit, int tid);
/* Gives the frame its offset in the method's bytecode, if that can be found. */
void jit_find_offset(struct jit *jit, const struct perf_entry *entry, uint64_t pc,
		     struct stack_frame *frame);
