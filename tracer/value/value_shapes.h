/* Spells the libraries' strings, containers, smart pointers and variants as what they hold. */
#pragma once

#include "tracer/value/printer.h"

/* Of what a Go interface holds. Its type is known too late for a probe to copy more. */
#define VALUE_INTERFACE_BYTES 64

/* Rust's enums have no fields to show instead. */
static inline bool value_shapes_apply(const struct type *type, enum wording wording)
{
	return type->shape && (wording != WORDING_RAW ||
			       (type->shape->kind == SHAPE_CHOICE && !type->members->len));
}

void value_shapes_put(struct printer *printer, const struct type *type, const struct bytes *bytes,
		      uint64_t at);
/* How many of a sequence's items are shown at most. */
uint64_t value_shapes_most_items(const struct type *item);
