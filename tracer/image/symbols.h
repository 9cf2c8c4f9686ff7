/* Reads an image's symbols and imports. */
#pragma once

#include "tracer/image/loader/dynamic.h"

/* With a descriptor, which stays open, a separate debug file's symbols are read too. */
void symbols_read(struct image *image, const struct dynamic *dynamic, const char *path, int fd);
/* Puts the symbols back in order, after more have been added. */
void symbols_sort(struct image *image);
bool symbols_may_be_downloaded(void);
