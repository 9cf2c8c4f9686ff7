#include "tracer/cache/folder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tracer/cache/digest.h"

#define SUFFIX ".plans"

enum {
	WRITE_BUFFER = 256 << 10,
	HUGE_PAGE = 2 << 20,
};

struct header {
	struct digest rest;
	struct digest name;
};

struct listed {
	char *name;
	struct stat file;
};

static bool is_ours_alone(int fd, mode_t type)
{
	struct stat file;

	return !fstat(fd, &file) && (file.st_mode & S_IFMT) == type && file.st_uid == geteuid() &&
	       !(file.st_mode & (S_IWGRP | S_IWOTH));
}

/* Under sudo, the home may be another user's, who could not then use what root had made there. */
static bool may_make(const char *path)
{
	g_autofree char *parent = g_path_get_dirname(path);
	struct stat file;

	if (stat(parent, &file))
		return errno == ENOENT && may_make(parent);
	return file.st_uid == geteuid() || file.st_mode & S_ISVTX;
}

int folder_open(const char *path)
{
	if (!g_path_is_absolute(path))
		return -1;
	if (access(path, F_OK) && may_make(path))
		g_mkdir_with_parents(path, S_IRWXU);
	int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (folder < 0 || is_ours_alone(folder, S_IFDIR))
		return folder;
	close(folder);
	return -1;
}

static struct header header_of(GBytes *all, const char *name)
{
	gsize size;
	const char *bytes = g_bytes_get_data(all, &size);

	return (struct header){ digest_of(bytes + sizeof(struct header),
					  size - sizeof(struct header)),
				digest_of(name, strlen(name)) };
}

/* A mapping would be quicker, but whoever wrote to the file later could then change the plans. */
static GBytes *copy_file(int fd)
{
	off_t size = lseek(fd, 0, SEEK_END);

	if (size < (off_t)sizeof(struct header) || (uint64_t)size > FOLDER_MOST_BYTES / 2)
		return NULL;
	size_t alignment = size < HUGE_PAGE ? sizeof(struct header) : HUGE_PAGE;
	char *bytes = g_aligned_alloc(size, 1, alignment);
	g_autoptr(GBytes) all = g_bytes_new_with_free_func(bytes, size, g_aligned_free, bytes);

	if (alignment == HUGE_PAGE)
		madvise(bytes, size, MADV_HUGEPAGE);
	return pread(fd, bytes, size, 0) == size ? g_steal_pointer(&all) : NULL;
}

GBytes *folder_read(int folder, const char *name)
{
	g_autofree char *path = g_strconcat(name, SUFFIX, NULL);
	int fd = openat(folder, path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);

	if (fd < 0)
		return NULL;
	g_autoptr(GBytes) all = is_ours_alone(fd, S_IFREG) ? copy_file(fd) : NULL;
	struct header header = all ? header_of(all, name) : (struct header){ 0 };
	bool is_good = all && !memcmp(g_bytes_get_data(all, NULL), &header, sizeof(header));

	if (is_good)
		futimens(fd, NULL);
	close(fd);
	return is_good ? g_bytes_new_from_bytes(all, sizeof(header),
						g_bytes_get_size(all) - sizeof(header))
		       : NULL;
}

static bool seal(FILE *file, const char *name)
{
	g_autoptr(GMappedFile) draft =
		fflush(file) || ferror(file) ? NULL
					     : g_mapped_file_new_from_fd(fileno(file), false, NULL);

	if (!draft || g_mapped_file_get_length(draft) > FOLDER_MOST_BYTES / 2)
		return false;
	g_autoptr(GBytes) all = g_mapped_file_get_bytes(draft);
	struct header header = header_of(all, name);

	return pwrite(fileno(file), &header, sizeof(header), 0) == sizeof(header);
}

void folder_write(int folder, const char *name, void (*write)(FILE *file, void *context),
		  void *context)
{
	g_autofree char *path = g_strconcat(name, SUFFIX, NULL);
	g_autofree char *draft = g_strdup_printf("draft-%08x%s", g_random_int(), path);
	int fd = openat(folder, draft, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);

	if (fd < 0)
		return;
	char *buffer = g_malloc(WRITE_BUFFER);
	FILE *file = fdopen(fd, "w");

	setvbuf(file, buffer, _IOFBF, WRITE_BUFFER);
	fwrite(&(struct header){ 0 }, sizeof(struct header), 1, file);
	write(file, context);
	bool is_sealed = seal(file, name);

	if (fclose(file) || !is_sealed || renameat(folder, draft, folder, path))
		unlinkat(folder, draft, 0);
	g_free(buffer);
}

static int newest_first(const void *left, const void *right)
{
	const struct timespec *a = &((const struct listed *)left)->file.st_mtim;
	const struct timespec *b = &((const struct listed *)right)->file.st_mtim;

	return (a->tv_sec < b->tv_sec) - (a->tv_sec > b->tv_sec) ?: (int)(b->tv_nsec - a->tv_nsec);
}

void folder_trim(int folder)
{
	g_autoptr(GArray) all = g_array_new(false, false, sizeof(struct listed));
	DIR *listing = fdopendir(openat(folder, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC));
	struct listed listed;
	uint64_t total = 0;

	if (!listing)
		return;
	for (const struct dirent *entry; (entry = readdir(listing));) {
		if (!g_str_has_suffix(entry->d_name, SUFFIX) ||
		    fstatat(folder, entry->d_name, &listed.file, AT_SYMLINK_NOFOLLOW))
			continue;
		listed.name = g_strdup(entry->d_name);
		g_array_append_val(all, listed);
	}
	closedir(listing);
	g_array_sort(all, newest_first);
	for (guint i = 0; i < all->len; i++) {
		listed = g_array_index(all, struct listed, i);
		total += listed.file.st_size;
		if (total > FOLDER_MOST_BYTES || i >= FOLDER_MOST_FILES)
			unlinkat(folder, listed.name, 0);
		g_free(listed.name);
	}
}
