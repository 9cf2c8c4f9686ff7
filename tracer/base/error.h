/* The one GError domain. The code is an errno value, or 0 where there is none. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Both return false, so that a failure is one statement. */
bool error_set(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Appends ": " and the text of errno. */
bool error_set_errno(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);
