#include "tracer/target/proc/maps.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* Kept well clear of where a null pointer plus an offset is expected to fault. */
#define LOWEST_ROOM UINT64_C(0x100000)
#define STACK_GAP (UINT64_C(64) << 20)
#define ROOM_ALIGNMENT UINT64_C(0x10000)

static void clear_mapping(gpointer mapping)
{
	g_free(((struct mapping *)mapping)->path);
}

static bool parse_line(char *line, struct mapping *mapping)
{
	static const char deleted[] = " (deleted)";
	char *at;

	/* sscanf would take most of the time, and each thread adds two lines. */
	mapping->start = strtoull(line, &at, 16);
	mapping->end = strtoull(at + !!*at, &at, 16);
	const char *access = at + 1;

	if (strlen(at) < sizeof(" rwxp"))
		return false;
	mapping->offset = strtoull(at + sizeof(" rwxp"), &at, 16);
	mapping->inode = strtoull(strchrnul(at + !!*at, ' '), &at, 10);
	char *path = at + strspn(at, " ");

	path[strcspn(path, "\n")] = '\0';
	if (g_str_has_suffix(path, deleted))
		path[strlen(path) - strlen(deleted)] = '\0';
	/* A newline is all that the kernel escapes. */
	for (char *escape; (escape = strstr(path, "\\012"));) {
		*escape = '\n';
		memmove(escape + 1, escape + 4, strlen(escape + 4) + 1);
	}
	mapping->path = g_strdup(path);
	mapping->is_readable = access[0] == 'r';
	mapping->is_writable = access[1] == 'w';
	mapping->is_executable = access[2] == 'x';
	mapping->is_shared = access[3] == 's';
	return true;
}

GArray *maps_read(int tid)
{
	GArray *maps = g_array_new(false, false, sizeof(struct mapping));
	g_autofree char *path = g_strdup_printf("/proc/%d/maps", tid);
	g_autofree char *line = NULL;
	FILE *file = fopen(path, "re");
	struct mapping mapping;
	size_t size = 0;

	g_array_set_clear_func(maps, clear_mapping);
	if (!file)
		return maps;
	while (getline(&line, &size, file) > 0)
		if (parse_line(line, &mapping))
			g_array_append_val(maps, mapping);
	fclose(file);
	return maps;
}

static int compare_to_mapping(const void *key, const void *element)
{
	uint64_t addr = *(const uint64_t *)key;
	const struct mapping *mapping = element;

	return addr < mapping->start ? -1 : addr >= mapping->end;
}

const struct mapping *maps_find(const GArray *maps, uint64_t addr)
{
	if (!maps->len)
		return NULL;
	return bsearch(&addr, maps->data, maps->len, sizeof(struct mapping), compare_to_mapping);
}

void maps_add(GArray *maps, uint64_t start, uint64_t size)
{
	struct mapping mapping = { .start = start, .end = start + size, .path = g_strdup("") };
	guint at = 0;

	while (at < maps->len && g_array_index(maps, struct mapping, at).start < start)
		at++;
	g_array_insert_val(maps, at, mapping);
}

int maps_open(int tid, const struct mapping *mapping)
{
	/* map_files needs privilege. The rest may name another file by now, so they are checked. */
	g_autofree char *direct = g_strdup_printf("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, tid,
						  mapping->start, mapping->end);
	g_autofree char *rooted = g_strdup_printf("/proc/%d/root%s", tid, mapping->path);
	g_autofree char *program = g_strdup_printf("/proc/%d/exe", tid);
	const char *paths[] = { direct, rooted, mapping->path, program };
	struct stat file;

	for (size_t i = 0; i < G_N_ELEMENTS(paths); i++) {
		/* O_PATH opens no device, and pins the file while it is checked. */
		int handle = open(paths[i], O_PATH | O_CLOEXEC), fd = -1;
		g_autofree char *pinned = g_strdup_printf("/proc/self/fd/%d", handle);

		if (handle < 0)
			continue;
		if (!fstat(handle, &file) && S_ISREG(file.st_mode) &&
		    (paths[i] == direct || file.st_ino == mapping->inode))
			fd = open(pinned, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
		close(handle);
		if (fd >= 0)
			return fd;
	}
	return -1;
}

/*
 * Room is taken from the top of a gap, since the heap grows up into the gap's bottom. The stack
 * grows down into the gap under it, so only the very bottom of that one is used, and only if need
 * be.
 */
uint64_t maps_find_room(const GArray *maps, uint64_t start, uint64_t end, uint64_t size,
			uint64_t reach)
{
	uint64_t lowest = MAX(end > reach ? end - reach : 0, LOWEST_ROOM);
	uint64_t below = 0, above = 0, floor = 0;

	for (guint i = 0; i < maps->len; i++) {
		const struct mapping *mapping = &g_array_index(maps, struct mapping, i);
		uint64_t top = MIN(mapping->start, start + reach);
		uint64_t addr = top > size ? (top - size) & -ROOM_ALIGNMENT : 0;
		bool fits = addr >= MAX(floor, lowest);

		if (g_str_equal(mapping->path, "[stack]")) {
			addr = (floor + ROOM_ALIGNMENT) & -ROOM_ALIGNMENT;
			if (!above && addr >= end && addr + size <= start + reach &&
			    addr + size + STACK_GAP <= mapping->start)
				above = addr;
			break;
		}
		if (fits && addr + size <= start)
			below = addr;
		else if (fits && addr >= end)
			above = addr;
		floor = mapping->end;
	}
	return below ?: above;
}
