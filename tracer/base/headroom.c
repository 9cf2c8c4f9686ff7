#include "tracer/base/headroom.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
	SPARE_FILES = 16,
	SPARE_BYTES = 16 << 20,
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

static bool has_spare_memory(void)
{
	void *spare = mmap(NULL, SPARE_BYTES, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	return spare != MAP_FAILED && !munmap(spare, SPARE_BYTES);
}

bool headroom_check(GError **error)
{
	if (!has_spare_memory())
		return error_set(error, "ctrace is short of memory; raise ulimit -v");
	return has_spare_files() ||
	       error_set(error, "ctrace is short of descriptors; raise ulimit -n");
}
