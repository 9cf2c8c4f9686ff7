#include "cmd/terminal.h"

#include <curses.h>
#include <fcntl.h>
#include <term.h>
#include <termios.h>
#include <unistd.h>

#include "tracer/base/error.h"

static struct termios remembered;

bool terminal_remember(GError **error)
{
	int fd = open("/dev/tty", O_RDWR | O_CLOEXEC);
	bool has_one = fd >= 0 && !tcgetattr(fd, &remembered);

	if (fd >= 0)
		close(fd);
	return has_one || error_set(error, "--watch needs a terminal; try -c --interval 1s");
}

void terminal_restore(void)
{
	static const char *const steps[] = { "sgr0", "rmkx", "cnorm", "rmcup" };
	int fd = open("/dev/tty", O_RDWR | O_CLOEXEC), ignored;
	struct termios now;

	if (fd < 0)
		return;
	if (!tcgetattr(fd, &now) && now.c_lflag != remembered.c_lflag &&
	    !tcsetattr(fd, TCSANOW, &remembered) && setupterm(NULL, fd, &ignored) == OK)
		for (size_t i = 0; i < G_N_ELEMENTS(steps); i++)
			dprintf(fd, "%s", tigetstr(steps[i]) ?: "");
	close(fd);
}
