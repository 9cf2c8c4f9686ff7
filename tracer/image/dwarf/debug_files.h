/* A module's separate debug files under another root, such as a container's. libdw knows only ours.
 */
#pragma once

#include <libelf.h>

/* Descriptors, each of which is -1 if there is no such file. */
struct debug_files {
	int own;
	int shared; /* the part that dwz has moved out */
};

/*
 * `fd` is the module's, and `path` is as ctrace would open it. `root` is a link to the root, as
 * /proc has; it may be NULL. What lies there is untrusted, and is used only if it is of this build.
 */
struct debug_files debug_files_find(int fd, const char *path, const char *root);
/* The same under our own root, for the symbols alone. Returns a descriptor, or -1. */
int debug_files_find_here(Elf *elf, const char *path);
void debug_files_close(struct debug_files files);
