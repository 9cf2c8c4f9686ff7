#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>

#include "cmd/diff.h"
#include "cmd/list.h"
#include "cmd/options/help.h"
#include "cmd/options/idle_options.h"
#include "cmd/options/parse.h"
#include "cmd/report.h"
#include "cmd/stacks.h"
#include "cmd/status.h"
#include "cmd/trace.h"

static int print(const char *text)
{
	return fputs(text, stdout) < 0 || fflush(stdout) ? STATUS_TROUBLE : EXIT_SUCCESS;
}

/* Returns a wait status. */
static int run(const struct options *options)
{
	if (options->wants_help || options->wants_version)
		return W_EXITCODE(
			print(options->wants_help ? help_text : "ctrace " CTRACE_VERSION "\n"), 0);
	idle_options_warn(options);
	switch (options->command) {
	case COMMAND_REPORT:
		return W_EXITCODE(report_run(options), 0);
	case COMMAND_DIFF:
		return W_EXITCODE(diff_run(options), 0);
	case COMMAND_LIST:
		return W_EXITCODE(list_run(options), 0);
	default:
		return options->wants_stacks ? W_EXITCODE(stacks_run(options), 0)
					     : trace_run(options);
	}
}

int main(int argc, char **argv)
{
	struct options options;
	GError *error = NULL;
	int status;

	if (options_parse(&options, argc, argv, &error)) {
		status = run(&options);
	} else {
		status_fail(error);
		status = W_EXITCODE(options.command == COMMAND_DIFF ? DIFF_TROUBLE : STATUS_TROUBLE,
				    0);
	}
	g_clear_error(&error);
	options_clear(&options);
	status_imitate(status);
}
