/* Reads the values of options. An error says what was expected, and needs the option before it. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* The position of `text` among `choices`, which are joined by ", "; or 0 and an error. */
int values_choice(const char *text, const char *choices, GError **error);
uint64_t values_duration(const char *text, GError **error);
uint32_t values_count(const char *text, GError **error);
uint64_t values_bytes(const char *text, GError **error);
double values_percent(const char *text, GError **error);
void values_pids(const char *text, GArray *pids, GError **error);
