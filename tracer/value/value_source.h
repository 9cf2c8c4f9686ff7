/* Where the values at a site come from: the records before it, or the thread if it is stopped. */
#pragma once

#include "tracer/image/usdt.h"
#include "tracer/target/regs.h"
#include "tracer/value/copies.h"

#define VALUE_SOURCE_REGISTERS 32

/* What came through the ring: the first words of some registers, all from one stack pointer. */
struct recorded_values {
	uint64_t words[VALUE_SOURCE_REGISTERS];
	uint32_t present;
	uint64_t sp;
	uint64_t ticks; /* only where the sites read no clock */
};

/* What a Go interface holds. */
struct dynamic_type {
	const struct type *type;
	const char *name;
};

struct value_source {
	int tid;
	int memory; /* if it is not 0, what to read through so as to cause no fault */
	const struct regs *regs; /* NULL unless the thread is stopped at the site */
	const struct recorded_values *recorded; /* may be NULL */
	const struct copies *copies; /* likewise */
	uint64_t sp;
	uint32_t max_string; /* 0 to read no memory */
	/* May be NULL. `addr` is that of the runtime's type, or of a table of methods. */
	bool (*find_type)(void *context, uint64_t addr, bool is_table, struct dynamic_type *found);
	void *context;
};

/* Returns how many bytes were at hand. */
size_t value_source_peek(const struct value_source *source, uint64_t addr, void *bytes,
			 size_t size);
/* Registers go by their DWARF numbers. All three are false if the value is not at hand. */
bool value_source_register(const struct value_source *source, uint64_t number,
			   uint8_t data[REGS_WIDEST], uint64_t size);
bool value_source_word(const struct value_source *source, unsigned number, uint64_t *word);
/* `bias` is that of the operand's module. It is needed only while the thread is stopped. */
bool value_source_operand(const struct value_source *source, const struct operand *operand,
			  uint64_t bias, uint64_t *value);
