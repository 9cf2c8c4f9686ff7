/* Where the spelling of one value has got to, and the bounds on it. */
#pragma once

#include "tracer/trace/detail.h"
#include "tracer/value/value_bytes.h"

#define VALUE_MAX_ITEMS 128 /* fields and elements, in one value */
#define VALUE_MAX_ELEMENTS 16
#define VALUE_MAX_NESTING 8
#define VALUE_MAX_HOPS 3 /* pointers that are followed in a row; a string may be one more */

enum wording {
	WORDING_MEANT, /* as the language has it */
	WORDING_RAW, /* field by field, as the debug information has it */
	WORDING_TARGET, /* as meant, and any pointer stands for what it points to */
};

struct printer {
	GString *detail;
	const struct value_source *source;
	enum wording wording;
	/* For a value, or a bit field, that is `member.offset` bits past `at`. */
	void (*put_member)(struct printer *printer, struct member member, const struct bytes *bytes,
			   uint64_t at);
	/* What lies at an address. If that cannot be read or is not to be, the address. */
	void (*put_target)(struct printer *printer, const struct type *type, uint64_t addr);
	unsigned items;
	unsigned depth;
	unsigned hops;
	bool is_in_union; /* a pointer there may be no pointer */
};

/* These two bracket a list or a record. */
static inline void printer_open(struct printer *printer, char kind, const char *text)
{
	detail_put(printer->detail, kind, text);
	printer->depth++;
}

static inline void printer_close(struct printer *printer, bool is_whole)
{
	detail_put(printer->detail, TOKEN_END, is_whole ? "" : "...");
	printer->depth--;
}

static inline bool printer_has_room(struct printer *printer)
{
	return printer->depth <= VALUE_MAX_NESTING && printer->items++ < VALUE_MAX_ITEMS;
}
