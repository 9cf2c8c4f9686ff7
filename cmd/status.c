#include "cmd/status.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "tracer/base/text.h"

void status_say(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	g_autofree char *message = g_strdup_vprintf(format, args);
	va_end(args);
	g_autofree char *printable = text_printable(message);

	fprintf(stderr, "ctrace: %s\n", printable);
}

int status_fail(const GError *error)
{
	status_say("%s", error->message);
	return STATUS_TROUBLE;
}

void status_imitate(int wait_status)
{
	sigset_t only;

	if (WIFEXITED(wait_status))
		exit(WEXITSTATUS(wait_status));
	prctl(PR_SET_DUMPABLE, 0);
	signal(WTERMSIG(wait_status), SIG_DFL);
	sigemptyset(&only);
	sigaddset(&only, WTERMSIG(wait_status));
	sigprocmask(SIG_UNBLOCK, &only, NULL);
	raise(WTERMSIG(wait_status));
	exit(128 + WTERMSIG(wait_status));
}
