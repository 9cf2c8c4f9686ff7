/*
 * A function's signature, from DWARF. The calling convention places the values only where the
 * compiler is known to have kept to it. Elsewhere they need a DWARF location, or are unavailable.
 */
#pragma once

#include "tracer/image/types.h"

/* `entry` is its first address. A clone is one whose name has a suffix such as .isra.0. */
struct signature *prototype_of_definition(struct types *types, Dwarf_Die *die, uint64_t entry,
					  bool is_clone);
/* For an external function whose code has no DWARF of its own. */
struct signature *prototype_of_declaration(struct types *types, Dwarf_Die *die);
