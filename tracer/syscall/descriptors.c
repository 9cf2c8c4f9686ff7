#include "tracer/syscall/descriptors.h"

#include <fcntl.h>
#include <stdlib.h>

enum {
	MOST_READ_AT_ONCE = 128
};

struct descriptors {
	int tid;
	GHashTable *names;
	bool (*is_current)(void *context);
	void *context;
};

struct descriptors *descriptors_new(int tid, bool (*is_current)(void *context), void *context)
{
	struct descriptors descriptors = { tid, g_hash_table_new_full(NULL, NULL, NULL, g_free),
					   is_current, context };

	return g_memdup2(&descriptors, sizeof(descriptors));
}

void descriptors_free(struct descriptors *descriptors)
{
	if (descriptors)
		g_hash_table_unref(descriptors->names);
	g_free(descriptors);
}

void descriptors_set(struct descriptors *descriptors, int fd, char *name)
{
	if (name)
		g_hash_table_insert(descriptors->names, GINT_TO_POINTER(fd), name);
	else
		g_hash_table_remove(descriptors->names, GINT_TO_POINTER(fd));
}

static char *ask_kernel(const struct descriptors *descriptors, int fd)
{
	g_autofree char *path = fd == AT_FDCWD
					? g_strdup_printf("/proc/%d/cwd", descriptors->tid)
					: g_strdup_printf("/proc/%d/fd/%d", descriptors->tid, fd);

	return g_file_read_link(path, NULL);
}

void descriptors_read(struct descriptors *descriptors, int fd)
{
	descriptors_set(descriptors, fd, ask_kernel(descriptors, fd));
}

void descriptors_read_all(struct descriptors *descriptors)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/fd", descriptors->tid);
	g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
	const char *name;

	g_hash_table_remove_all(descriptors->names);
	descriptors_read(descriptors, AT_FDCWD);
	for (int i = 0; folder && i < MOST_READ_AT_ONCE && (name = g_dir_read_name(folder)); i++)
		descriptors_read(descriptors, (int)strtol(name, NULL, 10));
}

const char *descriptors_name(struct descriptors *descriptors, int fd)
{
	char *name = g_hash_table_lookup(descriptors->names, GINT_TO_POINTER(fd));

	if (name || (fd < 0 && fd != AT_FDCWD) || !descriptors->is_current(descriptors->context))
		return name;
	name = ask_kernel(descriptors, fd);
	if (!descriptors->is_current(descriptors->context))
		g_clear_pointer(&name, g_free);
	descriptors_set(descriptors, fd, name);
	return name;
}

static gboolean is_in_range(gpointer fd, gpointer name G_GNUC_UNUSED, gpointer range)
{
	return GPOINTER_TO_INT(fd) >= 0 && GPOINTER_TO_UINT(fd) >= ((unsigned *)range)[0] &&
	       GPOINTER_TO_UINT(fd) <= ((unsigned *)range)[1];
}

void descriptors_close(struct descriptors *descriptors, unsigned first, unsigned last)
{
	g_hash_table_foreach_remove(descriptors->names, is_in_range, (unsigned[]){ first, last });
}

/* Only the kernel knows where ".." leads from a link, so it is kept while that stays short. */
char *descriptors_resolve(struct descriptors *descriptors, int folder, const char *path)
{
	const char *base = *path == '/' ? "/" : descriptors_name(descriptors, folder);

	if (!base || *base != '/' || (strstr(base, "/..") && strstr(path, "..")))
		return NULL;
	return strstr(path, "..") || strstr(base, "/..") ? g_build_filename(base, path, NULL)
							 : g_canonicalize_filename(path, base);
}
