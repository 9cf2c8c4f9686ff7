/* Spells a call of one of the C library's common functions, with no debug information. */
#pragma once

#include "tracer/syscall/table.h"
#include "tracer/value/value_recipes.h"

struct libc_function {
	struct syscall_row row; /* its result has no kind if it is void */
	uint8_t registers[SYSCALL_ARGS];
	unsigned integer_count;
	bool has_format;
	bool sets_errno;
	int32_t failure; /* the low half of the result that says so */
};

/* NULL if it is not known. The caller frees it. */
struct libc_function *libc_calls_find(const char *name);
void libc_calls_want_arguments(const struct libc_function *function, struct recipes *recipes,
			       struct wants *wants);
/* These must be the last steps before RECIPE_RETURN. */
void libc_calls_want_result(const struct libc_function *function, struct wants *wants);
/* Puts a record, and keeps in `call` what the end will need. */
void libc_calls_put_arguments(GString *detail, const struct libc_function *function,
			      const struct value_source *source, struct syscall *call);
/* Puts the result under `key`, and any outputs. `call` may be NULL. True if errno says why it
 * failed. */
bool libc_calls_put_result(GString *detail, const char *key, const struct libc_function *function,
			   const struct value_source *source, struct syscall *call);
