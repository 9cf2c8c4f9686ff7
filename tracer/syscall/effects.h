/* What system calls do to the names of descriptors. */
#pragma once

#include "tracer/syscall/argument.h"

/*
 * As a call begins, once it has been spelled. Returns the name that its success will give to some
 * descriptor, or NULL, for effects_after() to take over.
 */
char *effects_before(struct syscall *call, const struct syscall_source *source);
void effects_after(const struct syscall *call, const struct syscall_source *source, char *name);
/* Whether those two read memory for this call, or need a stop. */
bool effects_need_memory(uint64_t number);
/* Whether a process's threads will no longer be just those that share its descriptors. */
bool effects_part_descriptors(const struct syscall *call, const struct syscall_source *source);
