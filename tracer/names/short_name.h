/* Shortens one demangled name of C++, Rust or Go. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define SHORT_NAME_MOST_KEPT 4

struct short_form {
	bool has_parameters;
	unsigned kept_count;
	size_t kept[SHORT_NAME_MOST_KEPT]; /* offsets in the name, whose parts must stay */
};

/*
 * Without template arguments, inline namespaces, import paths and a compiler's suffixes. The caller
 * frees it.
 */
char *short_name_of(const char *name, struct short_form form);
