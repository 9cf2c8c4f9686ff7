/* What a trace left out, and why. A sentence that comes again is counted, not repeated. */
#pragma once

#include <glib.h>

struct omissions;

struct omissions *omissions_new(void);
void omissions_free(struct omissions *omissions);
void omissions_add(struct omissions *omissions, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* The sentences, in order of first appearance. The caller frees the array. */
GPtrArray *omissions_list(const struct omissions *omissions);
