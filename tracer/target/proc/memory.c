#include "tracer/target/proc/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/uio.h>
#include <unistd.h>

#include "tracer/base/error.h"

int memory_open(int tid, GError **error)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/mem", tid);
	int memory = open(path, O_RDWR | O_CLOEXEC);

	if (memory < 0)
		error_set_errno(error, "cannot open its memory");
	return memory;
}

static bool is_whole(ssize_t done, size_t size)
{
	if (done >= 0 && (size_t)done != size)
		errno = done ? EFAULT : ESRCH;
	return done >= 0 && (size_t)done == size;
}

bool memory_read(int memory, uint64_t addr, void *bytes, size_t size)
{
	return is_whole(pread(memory, bytes, size, (off_t)addr), size);
}

size_t memory_read_some(int memory, uint64_t addr, void *bytes, size_t size)
{
	ssize_t done = pread(memory, bytes, size, (off_t)addr);

	return MAX(done, 0);
}

size_t memory_peek(int tid, uint64_t addr, void *bytes, size_t size)
{
	ssize_t done = process_vm_readv(tid, &(struct iovec){ bytes, size }, 1,
					&(struct iovec){ (void *)addr, size }, 1, 0);

	return MAX(done, 0);
}

bool memory_write(int memory, uint64_t addr, const void *bytes, size_t size)
{
	return is_whole(pwrite(memory, bytes, size, (off_t)addr), size);
}

bool memory_has_own_pages(int tid, uint64_t addr, uint64_t size)
{
	static const uint64_t exclusive = UINT64_C(1) << 56, of_file = UINT64_C(1) << 61,
			      swapped = UINT64_C(1) << 62;
	g_autofree char *path = g_strdup_printf("/proc/%d/pagemap", tid);
	uint64_t page = getpagesize(), count = (addr + size + page - 1) / page - addr / page;
	uint64_t *entries = g_new(uint64_t, count);
	size_t bytes = count * sizeof(*entries);
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	bool has_own = fd < 0 || pread(fd, entries, bytes,
				       (off_t)(addr / page * sizeof(*entries))) != (ssize_t)bytes;

	for (uint64_t i = 0; i < count && !has_own; i++)
		has_own = (entries[i] & (exclusive | of_file)) == exclusive || entries[i] & swapped;
	if (fd >= 0)
		close(fd);
	g_free(entries);
	return has_own;
}
