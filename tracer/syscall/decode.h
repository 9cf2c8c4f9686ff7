/* Spells a system call into a detail. */
#pragma once

#include "tracer/syscall/argument.h"

/* Puts `args`. What the call will write is only an address. */
void decode_arguments(GString *detail, const struct syscall *call,
		      const struct syscall_source *source);
/* Puts `result`, and `errno` or `outputs`. */
void decode_result(GString *detail, const struct syscall *call,
		   const struct syscall_source *source);
