/*
 * The cache's files. They hold code that will be injected, so one is used only if it is this user's
 * alone, whole, and made for its name. Any trouble only makes a file seem absent.
 */
#pragma once

#include <glib.h>
#include <stdio.h>

#define FOLDER_MOST_BYTES (UINT64_C(1) << 30)
#define FOLDER_MOST_FILES 2000

/* Returns a descriptor, or -1. It makes the folder if need be. */
int folder_open(const char *path);
/* Maps what was written under this name, or returns NULL. */
GBytes *folder_read(int folder, const char *name);
/* Readers see the old file or the new one. */
void folder_write(int folder, const char *name, void (*write)(FILE *file, void *context),
		  void *context);
/* Removes the files that were used longest ago. */
void folder_trim(int folder);
