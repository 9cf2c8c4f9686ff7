/* Starts the program as the front process's child, held back until the tracer has seized it. */
#pragma once

#include <glib.h>
#include <signal.h>
#include <stdbool.h>

struct launch {
	char **environment; /* given by the caller; NULL for this process's own */
	int pid;
	int gate; /* the tracer's end of a socket to the child */
};

/* What the front process has changed in itself, and the program must get as it was. */
struct inherited {
	sigset_t mask;
	struct sigaction on_child;
};

bool launch_start(struct launch *launch, const char *path, char **argv, bool gives_up_stdout,
		  const struct inherited *inherited, GError **error);
/* These two are for the tracer. If the gate closes before the second, the child ends unstarted. */
void launch_allow_tracing(const struct launch *launch);
void launch_release(const struct launch *launch);
