/* Places a parameter by where the prologue puts it, for a language with no fixed convention. */
#pragma once

#include "tracer/image/dwarf/definition.h"
#include "tracer/image/signature.h"

/* Gives `parameter` the pieces that the code shows, if it shows any. */
void spills_read(Dwarf_Die *die, struct definition *definition, struct parameter *parameter);
