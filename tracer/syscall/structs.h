/* The small structs that system calls point to. */
#pragma once

#include "tracer/syscall/argument.h"

#define STRUCTS_MOST_ITEMS 8U /* of an array */

void structs_put_int(const struct argument *argument);
void structs_put_pair(const struct argument *argument);
void structs_put_timespec(const struct argument *argument);
void structs_put_timeval(const struct argument *argument);
void structs_put_stat(const struct argument *argument);
void structs_put_statx(const struct argument *argument);
void structs_put_rlimit(const struct argument *argument);
void structs_put_status(const struct argument *argument);
void structs_put_clone(const struct argument *argument);
void structs_put_sigset(const struct argument *argument);
void structs_put_sigaction(const struct argument *argument);
void structs_put_pollfds(const struct argument *argument);
void structs_put_fdset(const struct argument *argument);
void structs_put_event(const struct argument *argument);
void structs_put_events(const struct argument *argument);
void structs_put_long(const struct argument *argument);
void structs_put_dirent(const struct argument *argument);
void structs_put_tm(const struct argument *argument);
