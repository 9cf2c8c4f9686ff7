/* Brings each file into the catalog once. A large one can be read and planned in the background. */
#pragma once

#include "tracer/catalog/catalog.h"

/*
 * Closes `fd`. NULL, with an omission, if the file cannot be traced. Debug files are looked for
 * under `root` too, unless it is NULL. A caller that can ask again later gives `is_pending`, which
 * is set, and NULL returned, while the work goes on.
 */
struct module *files_open(struct catalog *catalog, int fd, const char *path, const char *root,
			  const char *name, bool *is_pending);
/* Waits for the work that no one has come back for. */
void files_settle(struct catalog *catalog);
