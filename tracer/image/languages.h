/* Where Rust and Go put the values that their debug information does not place. */
#pragma once

#include "tracer/image/signature.h"

/* The parameters must have their places. It gets none where compilers differ. */
void languages_place_rust_result(struct signature *signature);
/* The result is a tuple if there are several. */
void languages_place_go_result(struct parameter *result, bool is_tuple);
/* Drops the slots on the stack that a Go function's prologue has yet to fill. */
void languages_sift_go_arguments(GArray *parameters);
