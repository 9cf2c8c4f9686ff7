/* Reads types from DWARF, each once. */
#pragma once

#include <elfutils/libdw.h>

#include "tracer/image/signature.h"

struct types;

/* Gives a struct, or one that is only declared, its shape if it has one. */
typedef void types_recogniser(struct types *types, struct type *type, Dwarf_Die *die);

struct types *types_new(types_recogniser *recognise);
void types_free(struct types *types);
/* What a caller passes for it to a function that has no prototype. */
const struct type *types_promote(struct types *types, const struct type *type);
/* The type of a parameter, or of a function's result. */
const struct type *types_of(struct types *types, Dwarf_Die *die);
/* The same for a part of a value, in which a pointer has a target only if that is a string. */
const struct type *types_within(struct types *types, Dwarf_Die *owner);
/* From the type's own entry. */
const struct type *types_read(struct types *types, Dwarf_Die *die);
struct member types_member(struct types *types, Dwarf_Die *die);
/* That of a struct or a union, or NULL. */
Dwarf_Die *types_entry(const struct type *record);

struct type *types_add(struct types *types, enum type_kind kind, uint64_t size);
/* To the type of `owner`; or, unless `second` is NULL, to a pair of that and its type. */
struct type *types_pointer(struct types *types, Dwarf_Die *owner, Dwarf_Die *second);
/* Laid out as C would. A pair needs no `names`. */
struct type *types_tuple(struct types *types, const struct type *const *parts,
			 const char *const *names, unsigned count);
