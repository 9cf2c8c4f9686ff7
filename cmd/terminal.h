/* Puts the terminal back after --watch, should the tracer die with it in hand. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* False if there is none. */
bool terminal_remember(GError **error);
void terminal_restore(void);
