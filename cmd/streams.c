#include "cmd/streams.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cmd/status.h"
#include "tracer/base/error.h"

static bool is_file(const struct options *options)
{
	return options->output && !g_str_equal(options->output, "-");
}

const char *streams_input_name(const char *path)
{
	return g_str_equal(path, "-") ? "standard input" : path;
}

bool streams_spare(const struct options *options, const char *path, GError **error)
{
	struct stat input, output;

	if (is_file(options) && !stat(options->output, &output) && S_ISREG(output.st_mode) &&
	    !stat(path, &input) && input.st_dev == output.st_dev && input.st_ino == output.st_ino)
		return error_set(error, "the output would write over %s", path);
	return true;
}

FILE *streams_open_input(const struct options *options, const char *path, GError **error)
{
	bool is_stdin = g_str_equal(path, "-");

	if (!streams_spare(options, is_stdin ? "/dev/stdin" : path, error))
		return NULL;
	FILE *file = is_stdin ? stdin : fopen(path, "re");

	if (!file)
		error_set_errno(error, "cannot read %s", path);
	return file;
}

static bool is_binary(const struct options *options)
{
	return options->command == COMMAND_RECORD ||
	       (options->format && options->format->is_binary);
}

int streams_open_output(const struct options *options, int default_fd, GError **error)
{
	int fd = options->output ? STDOUT_FILENO : default_fd;

	if (is_file(options)) {
		fd = open(options->output, O_WRONLY | O_CREAT | O_CLOEXEC | O_NOCTTY, 0666);
	} else if (is_binary(options) && isatty(fd)) {
		error_set(error, "the output is binary, and would go to a terminal; give -o FILE");
		return -1;
	}
	/* If a standard stream is closed, it must stay so for the program. */
	int copy = fd < 0 ? -1 : fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);

	if (copy < 0)
		error_set_errno(error, "cannot write to %s",
				is_file(options) ? options->output : "the output");
	if (fd >= 0 && is_file(options))
		close(fd);
	return copy;
}

bool streams_is_output_new(const struct options *options)
{
	struct stat file;

	return is_file(options) && lstat(options->output, &file) && errno == ENOENT;
}

void streams_remove_output(const struct options *options)
{
	struct stat file;

	/* Another process may have put something there since. */
	if (!lstat(options->output, &file) && S_ISREG(file.st_mode) && !file.st_size)
		unlink(options->output);
}

void streams_truncate_output(const struct options *options, int fd)
{
	struct stat file;

	if (is_file(options) && !fstat(fd, &file) && S_ISREG(file.st_mode) && ftruncate(fd, 0))
		status_say("cannot empty %s: %s", options->output, g_strerror(errno));
}

bool streams_close_output(struct output *output)
{
	g_autoptr(GError) error = NULL;

	if (output_close(output, &error) || error->code == EPIPE)
		return true;
	status_fail(error);
	return false;
}
