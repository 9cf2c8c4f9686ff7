#include "cmd/launch.h"

#include <errno.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "cmd/status.h"
#include "tracer/base/error.h"

static bool send_number(int gate, int number)
{
	return send(gate, &number, sizeof(number), MSG_NOSIGNAL) == sizeof(number);
}

static bool receive_number(int gate, int *number)
{
	return recv(gate, number, sizeof(*number), MSG_WAITALL) == sizeof(*number);
}

static G_GNUC_NORETURN void run_child(int gate, const char *path, char **argv, char **environment,
				      const struct inherited *inherited)
{
	int tracer;

	if (!receive_number(gate, &tracer))
		_exit(STATUS_TROUBLE);
	/* Yama lets a sibling trace us only by invitation. */
	prctl(PR_SET_PTRACER, tracer);
	if (!send_number(gate, 0) || !receive_number(gate, &tracer))
		_exit(STATUS_TROUBLE);
	sigaction(SIGCHLD, &inherited->on_child, NULL);
	sigprocmask(SIG_SETMASK, &inherited->mask, NULL);
	execvpe(path, argv, environment);
	int code = errno;

	status_say("cannot run %s: %s", argv[0],
		   code == ENOENT ? "the interpreter that it names is not found"
				  : g_strerror(code));
	_exit(code == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN);
}

bool launch_start(struct launch *launch, const char *path, char **argv, bool gives_up_stdout,
		  const struct inherited *inherited, GError **error)
{
	int gates[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, gates))
		return error_set_errno(error, "cannot start %s", argv[0]);
	launch->gate = gates[0];
	launch->pid = fork();
	if (!launch->pid) {
		close(gates[0]);
		if (gives_up_stdout)
			dup2(STDERR_FILENO, STDOUT_FILENO);
		run_child(gates[1], path, argv, launch->environment ?: environ, inherited);
	}
	if (launch->pid < 0)
		error_set_errno(error, "cannot start %s", argv[0]);
	close(gates[1]);
	return launch->pid > 0;
}

void launch_allow_tracing(const struct launch *launch)
{
	int reply;

	if (send_number(launch->gate, getpid()))
		receive_number(launch->gate, &reply);
}

void launch_release(const struct launch *launch)
{
	send_number(launch->gate, 0);
}
