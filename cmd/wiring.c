#include "cmd/wiring.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cmd/status.h"
#include "tracer/base/error.h"
#include "tracer/probe/suggest.h"

static bool is_file(const struct options *options)
{
	return options->output && !g_str_equal(options->output, "-");
}

int wiring_open_output(const struct options *options, int default_fd, GError **error)
{
	int fd = is_file(options)
			 ? open(options->output, O_WRONLY | O_CREAT | O_CLOEXEC | O_NOCTTY, 0666)
		 : options->output ? STDOUT_FILENO
				   : default_fd;
	/* If a standard stream is closed, it must stay so for the program. */
	int copy = fd < 0 ? -1 : fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);

	if (copy < 0)
		error_set_errno(error, "cannot write to %s",
				is_file(options) ? options->output : "the output");
	if (fd >= 0 && is_file(options))
		close(fd);
	return copy;
}

void wiring_truncate_output(const struct options *options, int fd)
{
	struct stat file;

	if (is_file(options) && !fstat(fd, &file) && S_ISREG(file.st_mode) && ftruncate(fd, 0))
		status_say("cannot empty %s: %s", options->output, g_strerror(errno));
}

struct view_options wiring_view_options(const struct options *options, int fd)
{
	struct view_options view = options->view;
	const char *no_color = g_getenv("NO_COLOR");

	view.color =
		!view.json && !(no_color && *no_color) &&
		(options->color == COLOR_ALWAYS || (options->color == COLOR_AUTO && isatty(fd) &&
						    g_strcmp0(g_getenv("TERM"), "dumb")));
	return view;
}

struct catalog *wiring_new_catalog(const struct options *options, unsigned watches, GError **error)
{
	struct selection *selection = selection_new((char **)options->patterns->pdata,
						    (char **)options->focus->pdata, error);

	return selection ? catalog_new(selection, options->tactics, watches) : NULL;
}

void wiring_warn_unmatched(const struct catalog *catalog)
{
	g_autoptr(GPtrArray) warnings = suggest_for_unmatched(catalog);

	for (guint i = 0; i < warnings->len; i++)
		status_say("warning: %s", (const char *)warnings->pdata[i]);
}

bool wiring_close_output(struct output *output)
{
	g_autoptr(GError) error = NULL;

	if (output_close(output, &error) || error->code == EPIPE)
		return true;
	status_fail(error);
	return false;
}

char *wiring_find_program(const char *command, int *status)
{
	g_autofree char *path =
		strchr(command, '/') ? g_strdup(command) : g_find_program_in_path(command);
	int code = 0;

	*status = STATUS_NOT_FOUND;
	if (!path) {
		status_say("%s: command not found", command);
		return NULL;
	}
	if (access(path, F_OK))
		code = errno;
	else if (g_file_test(path, G_FILE_TEST_IS_DIR))
		code = EISDIR;
	if (code) {
		*status = code == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN;
		status_say("%s: %s", command, g_strerror(code));
		return NULL;
	}
	int machine = image_machine(path);

	if (machine && machine != insn_abi.elf_machine) {
		*status = STATUS_TROUBLE;
		status_say("%s is a %s program, and only native 64-bit ones can be traced", command,
			   machine < 0 ? "32-bit" : "foreign");
		return NULL;
	}
	return g_steal_pointer(&path);
}
