/* Knows the standard libraries' types by their names and those of their fields. */
#pragma once

#include "tracer/image/dwarf/types.h"

/* Gives a struct its shape, if it has one. */
void layouts_recognise(struct types *types, struct type *type, Dwarf_Die *die);
/* The same for one that is only declared. */
void layouts_recognise_declared(struct types *types, struct type *type, Dwarf_Die *die);
/* The first field at any depth with one of some names, which have | between them. */
struct member layouts_find(const struct type *type, const char *names);
