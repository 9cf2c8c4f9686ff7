/* Turns options into the parts that every command needs. */
#pragma once

#include "cmd/options.h"
#include "tracer/probe/catalog.h"
#include "tracer/trace/stack.h"

struct view_options wiring_view_options(const struct options *options, int fd);
/* The view, or the trace file's writer. `fd` is the output's. */
struct sink *wiring_new_sink(const struct options *options, struct output *output, int fd);
struct calls wiring_calls(const struct options *options, struct sink *sink);
struct selection *wiring_new_selection(const struct options *options, GError **error);
struct catalog *wiring_new_catalog(const struct options *options, unsigned watches, GError **error);
void wiring_warn_unmatched(const struct catalog *catalog);
/* The file that a command names; or NULL, with `status` set and the reason said. */
char *wiring_find_program(const char *command, int *status);
