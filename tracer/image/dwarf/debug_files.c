#include "tracer/image/dwarf/debug_files.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <fcntl.h>
#include <gelf.h>
#include <glib.h>
#include <linux/openat2.h>
#include <stdbool.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <zlib.h>

#define DEBUG_FOLDER "/usr/lib/debug"

enum {
	MAX_ID_LEN = 64
};

/* How the right file is known: by its build id, or else by its checksum. */
struct identity {
	const void *id;
	ssize_t id_len;
	GElf_Word crc;
};

static bool is_ours(const char *root, const char *path)
{
	g_autofree char *theirs = g_strconcat(root, path, NULL);
	struct stat one = { 0 }, other = { 0 };

	return stat(path, &one) == stat(theirs, &other) && one.st_dev == other.st_dev &&
	       one.st_ino == other.st_ino;
}

/* A link to an absolute path must stay under the root. O_PATH opens no device or pipe. */
static int open_under(int root, const char *path)
{
	struct open_how how = { .flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT };
	int handle = (int)syscall(SYS_openat2, root, path, &how, sizeof(how)), fd = -1;
	struct stat file;

	/* Before Linux 5.6, or under a filter that does not know the call. */
	if (handle < 0 && (errno == ENOSYS || errno == EPERM))
		handle = openat(root, path + strspn(path, "/"), O_PATH | O_CLOEXEC);
	if (handle < 0)
		return -1;
	g_autofree char *pinned = g_strdup_printf("/proc/self/fd/%d", handle);

	if (!fstat(handle, &file) && S_ISREG(file.st_mode))
		fd = open(pinned, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	close(handle);
	return fd;
}

static bool has_identity(Elf *elf, const struct identity *wanted)
{
	const void *id;
	size_t size;

	if (wanted->id_len > 0)
		return dwelf_elf_gnu_build_id(elf, &id) == wanted->id_len &&
		       !memcmp(id, wanted->id, wanted->id_len);
	const char *bytes = elf_kind(elf) == ELF_K_ELF ? elf_rawfile(elf, &size) : NULL;

	return bytes && crc32_z(0, (const Bytef *)bytes, size) == wanted->crc;
}

static int open_if_right(int root, const char *path, const struct identity *wanted)
{
	int fd = open_under(root, path);

	if (fd < 0)
		return -1;
	Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
	bool is_right = has_identity(elf, wanted);

	elf_end(elf);
	if (!is_right)
		close(fd);
	return is_right ? fd : -1;
}

static int find_by_id(int root, const struct identity *wanted)
{
	if (wanted->id_len <= 0 || wanted->id_len > MAX_ID_LEN)
		return -1;
	g_autoptr(GString) path = g_string_new(DEBUG_FOLDER "/.build-id/");

	for (ssize_t i = 0; i < wanted->id_len; i++)
		g_string_append_printf(path, i ? "%02x" : "%02x/",
				       ((const uint8_t *)wanted->id)[i]);
	return open_if_right(root, g_string_append(path, ".debug")->str, wanted);
}

/* `path` is the module's, as seen from under the root. */
static int find_own(int root, Elf *elf, const char *path)
{
	static const char *const places[][2] = { { "", "" },
						 { "", ".debug" },
						 { DEBUG_FOLDER, "" } };
	struct identity wanted = { 0 };
	const char *link = dwelf_elf_gnu_debuglink(elf, &wanted.crc);
	g_autofree char *folder = g_path_get_dirname(path);
	g_autofree char *usual = g_strconcat(strrchr(path, '/') ?: path, ".debug", NULL);

	wanted.id_len = dwelf_elf_gnu_build_id(elf, &wanted.id);
	int fd = find_by_id(root, &wanted);

	if (!link && wanted.id_len > 0)
		link = usual;
	for (size_t i = 0; link && fd < 0 && i < G_N_ELEMENTS(places); i++) {
		g_autofree char *linked =
			g_build_filename(places[i][0], folder, places[i][1], link, NULL);

		/* The link may hold the module's own name. */
		if (!g_str_equal(linked, path))
			fd = open_if_right(root, linked, &wanted);
	}
	return fd;
}

/* The section holds a path, a NUL and a build id. libdw would unpack all the DWARF to read it. */
static int find_shared(int root, int fd)
{
	Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
	Elf_Data *link = NULL;
	GElf_Shdr header;
	size_t names = 0;
	int shared = -1;

	elf_getshdrstrndx(elf, &names);
	for (Elf_Scn *section = NULL; !link && (section = elf_nextscn(elf, section));)
		if (gelf_getshdr(section, &header) &&
		    !g_strcmp0(elf_strptr(elf, names, header.sh_name), ".gnu_debugaltlink"))
			link = elf_getdata(section, NULL);
	const char *end = link && link->d_buf ? memchr(link->d_buf, 0, link->d_size) : NULL;

	if (end) {
		struct identity wanted = { end + 1, .id_len = (char *)link->d_buf + link->d_size -
							      (end + 1) };

		shared = find_by_id(root, &wanted);
		if (shared < 0)
			shared = open_if_right(root, link->d_buf, &wanted);
	}
	elf_end(elf);
	return shared;
}

/* The kernel gives the files of a process under chroot by their paths from our root. */
static const char *path_under(const char *root, const char *path)
{
	g_autofree char *folder = g_file_read_link(root, NULL);

	if (g_str_has_prefix(path, root))
		path += strlen(root);
	if (folder && g_str_has_prefix(path, folder) && path[strlen(folder)] == '/')
		path += strlen(folder);
	return path;
}

struct debug_files debug_files_find(int fd, const char *path, const char *root)
{
	struct debug_files files = { -1, -1 };
	bool is_foreign = root && !(is_ours(root, "/") && is_ours(root, DEBUG_FOLDER));
	int folder = is_foreign ? open(root, O_PATH | O_DIRECTORY | O_CLOEXEC) : -1;

	if (folder < 0)
		return files;
	elf_version(EV_CURRENT);
	Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);

	if (elf_kind(elf) == ELF_K_ELF) {
		files.own = find_own(folder, elf, path_under(root, path));
		files.shared = find_shared(folder, files.own >= 0 ? files.own : fd);
	}
	elf_end(elf);
	close(folder);
	return files;
}

int debug_files_find_here(Elf *elf, const char *path)
{
	int root = open("/", O_PATH | O_DIRECTORY | O_CLOEXEC);
	int fd = find_own(root, elf, path);

	close(root);
	return fd;
}

void debug_files_close(struct debug_files files)
{
	if (files.own >= 0)
		close(files.own);
	if (files.shared >= 0)
		close(files.shared);
}
