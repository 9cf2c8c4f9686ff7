/* Reads an ELF file into an image. */
#pragma once

#include "tracer/image/image.h"

/* Reads only the headers, which say where the code is. `fd` need not stay open. */
struct image *elf_file_open(int fd, GError **error);
/* Reads the rest. If it has no symbol table, libdw looks for one by `symbols_fd`, unless that is
 * -1. */
void elf_file_read_tables(struct image *image, const char *path, int symbols_fd);
/* A struct segment, by file offset, for each part that those two can read: all but the DWARF. */
GArray *elf_file_parts_read(const struct image *image);
/* Reads all of it. Takes over `bytes`. */
struct image *elf_file_open_memory(void *bytes, size_t size, const char *name, GError **error);
/* The ELF machine that a file is for: -1 if it is 32-bit, and 0 if it is not ELF. */
int elf_file_machine(const char *path);
