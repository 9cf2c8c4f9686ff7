/* The system calls: their names, and what the arguments of the common ones are. */
#pragma once

#include "tracer/syscall/descriptions.h"
#include "tracer/syscall/kinds.h"

#define TABLE_CALLS 512 /* no number is as high */

struct syscall_parameter {
	const char *name;
	const struct kind *kind;
	const struct constants *constants; /* for the kind that spells them */
	bool is_input; /* the call reads what it points to, */
	bool is_output; /* and writes that */
};

struct syscall_row {
	const char *name; /* made from its number if the headers lack it; NULL past the table */
	bool is_known;
	struct syscall_parameter parameters[SYSCALL_ARGS];
	unsigned count;
	const char *result; /* a kind, a way of naming a new descriptor, or "" */
	const struct kind *result_kind;
};

/* Any number has a row. A call that is not described has six plain numbers. */
const struct syscall_row *table_row(uint64_t number);
/* Adds what a description says. */
void table_fill(struct syscall_row *row, const char *text);
/* NULL if there is no description of it. */
const char *table_find_text(const struct description *all, const char *name);
bool table_lists(const char *list, const char *name);
