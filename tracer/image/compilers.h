/* Which compilers built a file, going by the notes that they leave in it. */
#pragma once

#include "tracer/image/image.h"

/* Adds each to a set of strings, which frees them, by its name and major version: "gcc12". */
void compilers_find(const struct image *image, GHashTable *found);
/* Adds the level of optimisation, as "O2", if the producer of some DWARF gives one. */
void compilers_add_level(const char *producer, GHashTable *found);
