/* The files that a command reads and writes. */
#pragma once

#include <stdio.h>

#include "cmd/options/options.h"

/* `path` may be "-". */
FILE *streams_open_input(const struct options *options, const char *path, GError **error);
const char *streams_input_name(const char *path);
/* Fails if -o would write over this file. */
bool streams_spare(const struct options *options, const char *path, GError **error);

/* A descriptor for -o, or a copy of `default_fd`; or -1. An earlier file keeps its contents. */
int streams_open_output(const struct options *options, int default_fd, GError **error);
/* Whether streams_open_output() would make a file, which a run that fails to start takes back. */
bool streams_is_output_new(const struct options *options);
void streams_remove_output(const struct options *options);
/* Empties the file of -o. It is called only once there is sure to be something new for it. */
void streams_truncate_output(const struct options *options, int fd);
/* Says why, and returns false, if the output could not be written. A closed pipe is no failure. */
bool streams_close_output(struct output *output);
