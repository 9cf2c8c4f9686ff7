#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>

#include "cmd/list.h"
#include "cmd/options.h"
#include "cmd/status.h"
#include "cmd/trace.h"

static int print(const char *text)
{
	return fputs(text, stdout) < 0 || fflush(stdout) ? STATUS_TROUBLE : EXIT_SUCCESS;
}

/* Returns a wait status. */
static int run(const struct options *options)
{
	switch (options->command) {
	case COMMAND_HELP:
		return W_EXITCODE(print(options_help()), 0);
	case COMMAND_VERSION:
		return W_EXITCODE(print("ctrace " CTRACE_VERSION "\n"), 0);
	case COMMAND_LIST:
		return W_EXITCODE(list_run(options), 0);
	default:
		return trace_run(options);
	}
}

int main(int argc, char **argv)
{
	struct options options;
	GError *error = NULL;
	int status = options_parse(&options, argc, argv, &error)
			     ? run(&options)
			     : W_EXITCODE(status_fail(error), 0);

	g_clear_error(&error);
	options_clear(&options);
	status_imitate(status);
}
