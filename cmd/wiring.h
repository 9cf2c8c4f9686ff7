/* Turns options into the parts that every command needs. */
#pragma once

#include "cmd/options.h"
#include "tracer/probe/catalog.h"

/* A descriptor for -o, or a copy of `default_fd`; or -1. An earlier file keeps its contents. */
int wiring_open_output(const struct options *options, int default_fd, GError **error);
/* Empties the file of -o. It is called only once the command is sure to start. */
void wiring_truncate_output(const struct options *options, int fd);
struct view_options wiring_view_options(const struct options *options, int fd);
struct catalog *wiring_new_catalog(const struct options *options, unsigned watches, GError **error);
void wiring_warn_unmatched(const struct catalog *catalog);
/* Says why, and returns false, if the output could not be written. A closed pipe is no failure. */
bool wiring_close_output(struct output *output);
/* The file that a command names; or NULL, with `status` set and the reason said. */
char *wiring_find_program(const char *command, int *status);
