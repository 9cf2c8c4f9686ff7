/* Types that hold one of several things: Rust's enums, and C++'s optionals and variants. */
#pragma once

#include "tracer/image/dwarf/types.h"

/* Gives the struct its shape, if it is one of those. */
bool choices_recognise(struct types *types, struct type *type, Dwarf_Die *die);
