/* Statically defined probes: a nop, and a note that says where its arguments lie. */
#pragma once

#include "tracer/image/image.h"

#define USDT_MAX_OPERANDS 12
#define NO_REGISTER (-1)

enum operand_kind {
	OPERAND_UNKNOWN,
	OPERAND_VALUE, /* the sum is the argument */
	OPERAND_MEMORY, /* the sum is its address */
};

/* The sum is offset + base + index * scale, and the load's bias if `is_in_module`. */
struct operand {
	enum operand_kind kind;
	unsigned size;
	bool is_signed;
	bool is_float;
	bool is_in_module;
	int base; /* DWARF numbers, or NO_REGISTER */
	int index;
	unsigned scale;
	uint64_t offset;
};

struct usdt {
	const char *name; /* usdt:PROVIDER:NAME */
	uint64_t vaddr;
	uint64_t semaphore; /* a 16-bit count that the program tests first; or 0 */
	unsigned operand_count;
	struct operand operands[USDT_MAX_OPERANDS];
};

/* Holds struct usdt, whose names live as long as the image. */
GArray *usdt_read(const struct image *image);
/* Defined by each architecture. Reads one operand in assembler syntax, or leaves it unknown. */
void usdt_parse_operand(const struct image *image, const char *text, struct operand *operand);
