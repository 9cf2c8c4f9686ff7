#include "tracer/base/headroom.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
	SPARE_FILES = 16,
};

/* The lowest free number is always taken, so the highest ones stay free. */
static bool has_spare_files(void)
{
	struct rlimit limit;
	int fd = open("/", O_PATH | O_CLOEXEC);

	if (fd < 0)
		return false;
	close(fd);
	return getrlimit(RLIMIT_NOFILE, &limit) || (rlim_t)fd + SPARE_FILES <= limit.rlim_cur;
}

bool headroom_check(GError **error)
{
	return has_spare_files() ||
	       error_set(error, "ctrace is short of descriptors; raise ulimit -n");
}
