/*
 * A word in shared memory that the kernel marks when ctrace dies, so that no stub waits for ever.
 * It is a robust futex. glibc's robust mutexes would put their list pointers where the target could
 * rewrite them, so this keeps its own list, in the private page before each word.
 */
#pragma once

#include <linux/futex.h>
#include <stddef.h>

struct lifeline {
	struct robust_list_head head;
};

/* Replaces the calling thread's robust list. */
void lifeline_start(struct lifeline *lifeline);
void lifeline_stop(void);
/* Maps `size` bytes of the file, whose first word becomes the futex. NULL on failure. */
void *lifeline_map(struct lifeline *lifeline, int fd, size_t size);
void lifeline_unmap(struct lifeline *lifeline, void *shared, size_t size);
