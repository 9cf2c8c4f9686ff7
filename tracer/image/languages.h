/* Where Rust and Go put the values that their debug information does not place. */
#pragma once

#include "tracer/image/signature.h"

/* The parameters must have their places. It gets none where compilers differ. */
void languages_place_rust_result(struct signature *signature);
/* The result is a tuple if there are several. */
void languages_place_go_result(struct parameter *result, bool is_tuple);
/* LLVM may give the place of a pointer on the stack as that of the value that it points to. */
void languages_sift_rust_arguments(GArray *parameters);
/*
 * Go's DWARF forgets the padding between pieces, and may leave a parameter out. So the convention
 * places them, as far along the list as DWARF bears it out.
 */
void languages_place_go_arguments(GArray *parameters);
