#include "tracer/feature/managed/code_map.h"

#include <sys/stat.h>
#include <unistd.h>

#include "disasm/shared.h"
#include "tracer/target/proc/growing.h"
#include "tracer/target/proc/proc.h"

enum {
	/* Most programs have no map, and looking for one takes longer than unwinding. */
	LOOK_AGAIN_US = 100000,
	/* New code may have taken the place of some that is known. */
	READ_AGAIN_US = 1000,
	BATCH = 1 << 15,
};

struct code_map *code_map_new(struct code_map *parent)
{
	struct code_map *map = g_rc_box_new(struct code_map);
	struct stat file;

	*map = (struct code_map){ perf_map_new(), .fd = -1, .target_fd = WATCH_ANY_FD };
	if (parent && !fstat(parent->fd, &file)) {
		map->parent = g_rc_box_acquire(parent);
		map->last_rule = parent->last_rule;
		map->parent_size = file.st_size;
	}
	return map;
}

static void clear_map(void *data)
{
	struct code_map *map = data;

	if (map->fd >= 0)
		close(map->fd);
	perf_map_free(map->entries);
	code_map_release(map->parent);
}

void code_map_release(struct code_map *map)
{
	if (map)
		g_rc_box_release_full(map, clear_map);
}

static void feed(void *context, const char *bytes, size_t size)
{
	struct code_map *map = context;

	if (!map->keeps_all)
		perf_map_trim(map->entries, BATCH);
	perf_map_feed(map->entries, bytes, size);
}

static void open_file(struct code_map *map, int tid, bool may_be_held, bool may_be_closed)
{
	struct proc_status status;

	if (map->fd >= 0 || !proc_read_status(tid, &status))
		return;
	g_autofree char *glob = g_strdup_printf("*/perf-%d.map", status.own_pid);
	g_autofree char *path = g_strconcat("/tmp", glob + 1, NULL);

	if (may_be_held)
		map->fd = growing_open_held(tid, glob, &map->target_fd);
	if (map->fd < 0 && may_be_closed)
		map->fd = growing_open(tid, path);
}

void code_map_read(struct code_map *map, int tid)
{
	open_file(map, tid, true, !map->is_expected);
	if (map->fd >= 0)
		growing_read(map->fd, feed, map);
	map->read_us = g_get_monotonic_time();
}

void code_map_read_last(struct code_map *map, int tid)
{
	open_file(map, tid, false, true);
	if (map->fd >= 0)
		growing_read(map->fd, feed, map);
}

static struct perf_entry *find_anywhere(struct code_map *map, uint64_t addr)
{
	struct perf_entry *entry = perf_map_find(map->entries, addr);

	if (entry || map->fd < 0)
		return entry;
	growing_read(map->fd, feed, map);
	return perf_map_find(map->entries, addr) ?: perf_map_recall(map->entries, map->fd, addr);
}

struct perf_entry *code_map_find(struct code_map *map, int tid, uint64_t addr)
{
	int64_t pause_us = map->fd >= 0 ? READ_AGAIN_US : map->is_expected ? 0 : LOOK_AGAIN_US;

	/* A map that keeps all is read at each write, by whoever takes its news. */
	if (map->keeps_all)
		return perf_map_find(map->entries, addr);
	if (g_get_monotonic_time() - map->read_us >= pause_us)
		code_map_read(map, tid);
	struct perf_entry *entry = find_anywhere(map, addr);

	for (const struct code_map *at = map; !entry && at->parent; at = at->parent) {
		entry = find_anywhere(at->parent, addr);
		entry = entry && entry->offset < at->parent_size ? entry : NULL;
	}
	map->has_missed |= !entry;
	return entry;
}

/* In another mount namespace, its path may be that of some other file here. */
void code_map_remove_file(const struct code_map *map)
{
	g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", map->fd);
	g_autofree char *path = g_file_read_link(link, NULL);
	struct stat held, named;

	if (path && !fstat(map->fd, &held) && !lstat(path, &named) && held.st_dev == named.st_dev &&
	    held.st_ino == named.st_ino)
		unlink(path);
}
