/* C++ and Rust names. A compiler's suffix, such as .isra.0, is kept after the demangled name. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* NULL if the name is not mangled. The caller frees the result. */
char *demangle_name(const char *name, bool with_parameters);
/* The length of a name without the suffix that a compiler gives to a clone. */
size_t demangle_stem_len(const char *name);
