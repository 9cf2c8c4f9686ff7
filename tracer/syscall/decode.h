/* Spells a system call into a detail. */
#pragma once

#include "tracer/syscall/table.h"

/* Puts `args`. What the call will write is only an address. */
void decode_arguments(GString *detail, const struct syscall *call,
		      const struct syscall_source *source);
/* Puts `result`, and `errno` or `outputs`. */
void decode_result(GString *detail, const struct syscall *call,
		   const struct syscall_source *source);

/* The parts of those two, which serve for the C library's functions too. */
void decode_parameters(GString *detail, const struct syscall_row *row, const struct syscall *call,
		       const struct syscall_source *source);
void decode_outputs(GString *detail, const struct syscall_row *row, const struct syscall *call,
		    const struct syscall_source *source);
void decode_errno(GString *detail, int code);
