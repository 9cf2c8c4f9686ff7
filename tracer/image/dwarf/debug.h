/* One file's DWARF, found by libdw wherever it is kept. Nothing is read until it is needed. */
#pragma once

#include <elfutils/libdw.h>
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "tracer/base/frame_rule.h"
#include "tracer/image/dwarf/debug_files.h"

/* The strings live as long as the struct debug. */
struct source_place {
	const char *inlined; /* the symbol of the inlined function that it is in, or NULL */
	const char *file;
	uint32_t line;
};

struct debug;

/*
 * Leaves the descriptors open. `symbols` are the image's. Unless it may download, it looks only in
 * the file and by build id.
 */
struct debug *debug_new(int fd, const char *path, struct debug_files files, const GArray *symbols,
			bool may_download);
void debug_free(struct debug *debug);
bool debug_exists(struct debug *debug);
/* Why some or all of its DWARF cannot be read, as a clause such as "is packed in..."; or NULL. */
const char *debug_fault(struct debug *debug);
/* Whether several functions share the code that starts at `vaddr`. It then has no source lines. */
bool debug_is_folded(struct debug *debug, uint64_t vaddr);
/* The function that starts at `vaddr`. `entry` receives that address as the DWARF has it. */
bool debug_find_function(struct debug *debug, uint64_t vaddr, Dwarf_Die *die, uint64_t *entry);
/* Some caller's prototype of an external function, for one that is written in assembly. */
bool debug_find_declaration(struct debug *debug, const char *name, Dwarf_Die *die);
bool debug_find_go_type(struct debug *debug, uint64_t addr, Dwarf_Die *die);
/* Holds struct source_place, innermost first, for `vaddr` in the function at `start`. */
GArray *debug_locate(struct debug *debug, uint64_t start, uint64_t vaddr);
/* Where its definition starts. The line is 0 if that is not known. */
struct source_place debug_locate_function(struct debug *debug, uint64_t vaddr);
/* Whether the compiler wrote the function, as it does a default constructor. A lambda is not. */
bool debug_is_implicit(struct debug *debug, uint64_t vaddr);
/* The compiler of the function's unit, and with gcc its options; or NULL. */
const char *debug_find_producer(struct debug *debug, uint64_t vaddr);
/* From .debug_frame, which is all that code built without unwind tables has. */
bool debug_find_rule(struct debug *debug, uint64_t vaddr, struct frame_rule *rule);
/* The name of a function that matches and has been inlined, or NULL. The caller frees it. */
char *debug_find_inlined(struct debug *debug, const char *glob);
