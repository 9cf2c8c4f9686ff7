/* Spells numbers as the tokens of a detail. */
#pragma once

#include "tracer/image/signature.h"

/* With `joins_flags`, an enum's value that has no name may be several names, as A|B. */
void value_numbers_put_integer(GString *detail, const struct type *type, unsigned __int128 value,
			       unsigned bits, bool joins_flags);
/* `data` has room for the widest. */
void value_numbers_put_float(GString *detail, const void *data, uint64_t size);
