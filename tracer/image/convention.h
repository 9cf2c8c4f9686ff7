/* The platform's calling convention for C and C++. Registers go by their DWARF numbers. */
#pragma once

#include "tracer/image/signature.h"

enum dialect {
	DIALECT_STANDARD,
	DIALECT_OLD_CLANG, /* passes a 128-bit integer as two independent words */
};

/* Fills in the pieces. Whatever follows a type of unknown size gets none. */
void convention_place(struct signature *signature, enum dialect dialect);
/* A bit for each word of the stack arguments that the piece covers, the lowest first. */
uint64_t convention_stack_words(const struct piece *piece);
bool convention_carries_arguments(uint64_t reg);

struct convention {
	uint8_t arguments[8]; /* for integers */
	uint8_t argument_count;
	uint8_t result;
	uint8_t second_result;
	uint8_t result_address; /* points to the room for a large result, at the entry */
	uint8_t first_vector;
	uint8_t go_integers[16];
	uint8_t go_integer_count;
	uint8_t go_vector_count;
	uint8_t go_resumed; /* holds the goroutine, at the entry of the routine that resumes one */
	uint32_t result_registers; /* a bit for each that is recordable */
};

extern const struct convention convention;
