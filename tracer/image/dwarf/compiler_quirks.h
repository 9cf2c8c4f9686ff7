/* How far the compiler of a function can be trusted to have kept to the calling convention. */
#pragma once

#include <elfutils/libdw.h>

#include "tracer/image/convention.h"

struct compiler_quirks {
	bool is_c_family;
	bool is_rust;
	bool is_go;
	bool is_fortran;
	bool lacks_types;
	bool lacks_prototype; /* so a float is passed as a double */
	bool may_rewrite; /* it may have changed the signature and kept the name */
	bool may_skip_unused; /* callers may pass nothing for a parameter that is not used */
	bool hides_assignments; /* a constant may be what was assigned, not what was passed */
	bool lacks_tracking; /* its locations are those after the prologue */
	bool states_convention; /* so any other location is from after an assignment */
	enum dialect dialect;
};

struct compiler_quirks compiler_quirks_of(Dwarf_Die *die);
