/* Reads an image's symbols, imports and GOT slots. */
#pragma once

#include "tracer/image/image.h"

/* With a descriptor, which stays open, a separate debug file's symbols are read too. */
void symbols_read(struct image *image, const char *path, int fd);
