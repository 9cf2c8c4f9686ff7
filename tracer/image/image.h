/* One ELF file. Its contents are untrusted: anything malformed is left out, never believed. */
#pragma once

#include <libelf.h>

#include "disasm/decode/code.h"

struct symbol {
	const char *name; /* without its version */
	uint64_t vaddr;
	uint64_t size;
	uint8_t binding;
	uint8_t type;
	bool is_exported;
};

/* What a GOT slot will hold: a symbol, or else the result of an IFUNC resolver. */
struct slot {
	const char *name;
	uint64_t resolver;
	uint64_t vaddr; /* of the symbol, if this file defines it */
};

/* Where .eh_frame describes the code that starts at `code`. */
struct unwind_entry {
	uint64_t code;
	uint64_t entry;
};

/* A word of data that the loader sets to an address in this file. */
struct pointer {
	uint64_t vaddr;
	uint64_t target;
};

struct image {
	struct code code;
	GArray *symbols; /* struct symbol: those in code, sorted */
	GArray *bounds; /* struct symbol: those that may mark an end of some protected code */
	GArray *writable; /* struct segment, sorted */
	GArray *pointers; /* struct pointer, sorted */
	GPtrArray *imports; /* names */
	GPtrArray *needed; /* the names of the libraries that it is linked with */
	GHashTable *slots; /* vaddr to struct slot */
	GArray *unwind_entries; /* sorted */
	const char *soname;
	const char *interpreter;
	uint64_t entry;
	uint64_t start; /* of all that is loaded */
	uint64_t end;
	bool is_program;
	bool has_text_relocations;
	bool has_symbol_table;
	bool has_packed_symbols; /* compressed, for libdw to read */

	Elf *elf;
	void *memory;
	struct Dwarf_CFI_s *cfi;
	GMutex cfi_lock; /* libdw fills its caches as it goes */
	GStringChunk *strings;
};

/* An image with nothing read into it yet. Takes over both arguments, which may be NULL. */
struct image *image_new_empty(Elf *elf, void *memory);
/* A compiled method, at its real address. Takes over `bytes`. With no name, it is never called. */
struct image *image_of_generated(void *bytes, uint64_t addr, uint64_t size, const char *name);
void image_free(struct image *image);
/* The address in the file that the word at `vaddr` holds once it is relocated, or 0. */
uint64_t image_pointer(const struct image *image, uint64_t vaddr);
/* Copies bytes that are loaded from the file. False unless all of them are. */
bool image_read(const struct image *image, uint64_t vaddr, void *bytes, size_t size);
/* The first place at or after `from` where one of `segments` holds these bytes, or 0. */
uint64_t image_search(const GArray *segments, uint64_t from, const void *bytes, size_t size);
bool image_is_text(const struct image *image, uint64_t vaddr);
/* The load bias, given that the code at this file offset is mapped at `addr`. */
bool image_bias(const struct image *image, uint64_t offset, uint64_t addr, uint64_t *bias);
/* The same for data. A page may belong to two segments, so this returns an array of uint64_t. */
GArray *image_biases(const struct image *image, uint64_t offset, uint64_t addr);
