/* The first bytes of a value, of which any may be unknown. */
#pragma once

#include "tracer/image/signature.h"
#include "tracer/value/value_source.h"

#define VALUE_MAX_BYTES 1024

struct bytes {
	size_t size; /* nothing is known past this */
	uint8_t data[VALUE_MAX_BYTES];
	bool is_known[VALUE_MAX_BYTES];
};

/* These three fill it afresh, and are false if they find nothing. */
bool value_bytes_fetch(struct bytes *bytes, const struct value_source *source, uint64_t addr,
		       uint64_t size);
/* Only what the pieces hold, which for an indirect parameter is its address. */
bool value_bytes_of_pieces(struct bytes *bytes, const struct value_source *source,
			   const struct parameter *parameter);
bool value_bytes_of_parameter(struct bytes *bytes, const struct value_source *source,
			      const struct parameter *parameter);

/* These two are false unless every byte is known. */
bool value_bytes_take(const struct bytes *bytes, uint64_t at, void *into, uint64_t size);
/* A pointer or an unsigned number, in a struct that starts at `at`. */
bool value_bytes_take_field(const struct bytes *bytes, uint64_t at, struct member field,
			    uint64_t *number);
