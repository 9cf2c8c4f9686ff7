/* Reads .eh_frame, and the exception tables that it points to. */
#pragma once

#include "tracer/image/image.h"

/*
 * Returns a struct extent for each entry, unsorted, and fills in the image's landing pads.
 * `eh_frame` is the section's vaddr, or 0 to find it through the program headers.
 */
GArray *unwind_tables_read(struct image *image, uint64_t eh_frame);
/* The vaddr of the last entry for code at or before `vaddr`, or 0. */
uint64_t unwind_tables_find(const struct image *image, uint64_t vaddr);
