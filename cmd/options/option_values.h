/* Reads the values of options. An error says what was expected, and needs the option before it. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "tracer/trace/file/replay_options.h"
#include "tracer/view/view.h"

/* The position of `text` among `names`, which are joined by ", "; or 0 and an error. */
int option_values_one_of(const char *text, const char *names, GError **error);
uint64_t option_values_duration(const char *text, GError **error);
uint32_t option_values_count(const char *text, GError **error);
uint64_t option_values_bytes(const char *text, GError **error);
double option_values_percent(const char *text, GError **error);
void option_values_pids(const char *text, GArray *pids, GError **error);
const struct view *option_values_format(const char *name, GError **error);
/* A time since the start, or a time of day. */
struct bound option_values_bound(const char *text, GError **error);
/* A set of enum counted. */
unsigned option_values_counted(const char *text, GError **error);
