/*
 * Random functions that always end. They compute in %rax, %rcx, %rdx, %rsi, %rdi, the flags and the
 * variables, take one from %r8 for each turn of a loop, and call only later functions.
 */
#pragma once

#include "tests/unit/disasm/sample.h"

/* Offsets in the data. */
enum {
	GENERATED_VARIABLES_END = 0x40,
	GENERATED_TABLES = 0x100,
	GENERATED_POINTERS = 0x800, /* from here on, a word that is not 0 needs the bias added */
	GENERATED_DATA_SIZE = 0xc00,
};

#define GENERATED_FUNCTIONS 4

struct sample_code *generator_sample(GRand *random);
