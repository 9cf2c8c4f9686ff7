/* Where DWARF says that a parameter is at its function's first instruction. */
#pragma once

#include <elfutils/libdw.h>

#include "tracer/image/signature.h"

/* Gives `parameter` only the pieces that are sure, which may be none. */
void locations_read(Dwarf_Die *die, Dwarf_Die *function, uint64_t entry,
		    struct parameter *parameter);
