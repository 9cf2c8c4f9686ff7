/*
 * What one process's descriptors refer to. Calls are seen some time after they are made, when /proc
 * may tell of another file, so the names are worked out from the calls themselves.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>

struct descriptors;

/*
 * `is_current` says whether every call that the process has begun has been seen. Only then is /proc
 * believed about a descriptor that has no name yet.
 */
struct descriptors *descriptors_new(int tid, bool (*is_current)(void *context), void *context);
void descriptors_free(struct descriptors *descriptors);
/* These two are for a process that is stopped. With very many, the first reads only some. */
void descriptors_read_all(struct descriptors *descriptors);
void descriptors_read(struct descriptors *descriptors, int fd);

/* AT_FDCWD stands for the current folder. NULL if it is not known. */
const char *descriptors_name(struct descriptors *descriptors, int fd);
/* Takes over the name, which may be NULL. */
void descriptors_set(struct descriptors *descriptors, int fd, char *name);
void descriptors_close(struct descriptors *descriptors, unsigned first, unsigned last);
/* A path that is given beside a folder's descriptor, made whole; or NULL. The caller frees it. */
char *descriptors_resolve(struct descriptors *descriptors, int folder, const char *path);
