/* A routine as the reader of prototypes needs it. */
#pragma once

#include "tracer/catalog/module.h"
#include "tracer/image/dwarf/definition.h"

enum cloning definitions_cloning(const struct routine *routine);
struct extent definitions_extent(const struct routine *routine);
/* False if it has no DWARF of its own. Its cloning is set in any case. */
bool definitions_find(const struct routine *routine, struct definition *definition);
