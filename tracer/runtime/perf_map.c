#include "tracer/runtime/perf_map.h"

#include <string.h>
#include <unistd.h>

enum {
	MAX_LINE = 64 << 10,
	MAX_SIZE = 16 << 20, /* of one entry's code */
	PART_SIZE = 16 << 10,
};

/* Whole lines of the file, and the addresses that they span. */
struct part {
	uint64_t start;
	uint64_t end;
	uint64_t low;
	uint64_t high;
};

struct perf_map {
	GTree *entries; /* a set, in which entries that overlap are equal */
	GHashTable *news;
	GString *line;
	uint64_t line_start; /* these two are offsets in the file */
	uint64_t fed;
	GArray *parts;
	guint forgotten_parts;
	uint64_t batch_start; /* these two are since it was last trimmed */
	unsigned added;
};

static int compare_entries(const void *a, const void *b, void *context G_GNUC_UNUSED)
{
	const struct perf_entry *left = a, *right = b;

	return (left->addr >= right->addr + right->size) - (left->addr + left->size <= right->addr);
}

struct perf_map *perf_map_new(void)
{
	struct perf_map map = { g_tree_new_full(compare_entries, NULL, NULL, g_free),
				g_hash_table_new(NULL, NULL), g_string_new(NULL),
				.parts = g_array_new(false, false, sizeof(struct part)) };

	return g_memdup2(&map, sizeof(map));
}

void perf_map_free(struct perf_map *map)
{
	if (!map)
		return;
	g_tree_unref(map->entries);
	g_hash_table_unref(map->news);
	g_string_free(map->line, true);
	g_array_unref(map->parts);
	g_free(map);
}

static bool take_number(char **at, uint64_t *number)
{
	bool is_number = g_ascii_isxdigit(**at);

	*number = g_ascii_strtoull(*at, at, 16);
	is_number &= g_ascii_isspace(**at);
	*at += strspn(*at, " \t");
	return is_number;
}

static struct perf_entry *add_entry(struct perf_map *map, const struct perf_entry *head,
				    const char *label)
{
	struct perf_entry *entry = g_malloc(sizeof(*entry) + strlen(label) + 1);

	*entry = *head;
	memcpy(entry->label, label, strlen(label) + 1);
	for (void *old; (old = g_tree_lookup(map->entries, entry));) {
		g_hash_table_remove(map->news, old);
		g_tree_remove(map->entries, old);
	}
	g_tree_insert(map->entries, entry, entry);
	g_hash_table_add(map->news, entry);
	map->added++;
	return entry;
}

static void add_to_part(struct perf_map *map, uint64_t low, uint64_t high)
{
	struct part fresh = { map->line_start, map->fed, low, high };
	struct part *last = map->parts->len
				    ? &g_array_index(map->parts, struct part, map->parts->len - 1)
				    : NULL;

	if (last && fresh.end - last->start <= PART_SIZE)
		*last = (struct part){ last->start, fresh.end, MIN(last->low, low),
				       MAX(last->high, high) };
	else
		g_array_append_val(map->parts, fresh);
}

static void add_line(struct perf_map *map, char *at)
{
	uint64_t addr, size;

	if (!take_number(&at, &addr) || !take_number(&at, &size) || !size || size > MAX_SIZE ||
	    addr + size < addr)
		return;
	add_entry(map, &(struct perf_entry){ addr, size, .offset = map->line_start }, at);
	add_to_part(map, addr, addr + size);
}

void perf_map_feed(struct perf_map *map, const char *bytes, size_t size)
{
	while (size) {
		const char *end = memchr(bytes, '\n', size);
		size_t len = end ? (size_t)(end - bytes) + 1 : size;

		g_string_append_len(map->line, bytes, (gssize)MIN(len, MAX_LINE - map->line->len));
		map->fed += len;
		if (end) {
			add_line(map, g_strchomp(map->line->str));
			g_string_truncate(map->line, 0);
			map->line_start = map->fed;
		}
		bytes += len;
		size -= len;
	}
}

struct perf_entry *perf_map_find(const struct perf_map *map, uint64_t addr)
{
	struct perf_entry key = { addr, .size = 1 };

	return addr == UINT64_MAX ? NULL : g_tree_lookup(map->entries, &key);
}

static gboolean list_entry(void *entry, void *value G_GNUC_UNUSED, void *all)
{
	g_ptr_array_add(all, entry);
	return false;
}

void perf_map_trim(struct perf_map *map, unsigned batch)
{
	if (map->added < batch)
		return;
	g_autoptr(GPtrArray) all = g_ptr_array_new();

	g_tree_foreach(map->entries, list_entry, all);
	for (guint i = 0; i < all->len; i++) {
		if (((const struct perf_entry *)all->pdata[i])->offset >= map->batch_start)
			continue;
		g_tree_remove(map->entries, all->pdata[i]);
		map->forgotten_parts = map->parts->len;
	}
	g_hash_table_remove_all(map->news);
	map->batch_start = map->line_start;
	map->added = 0;
}

static struct perf_entry *recall_from(struct perf_map *map, int fd, const struct part *part,
				      uint64_t addr)
{
	char bytes[MAX_LINE];
	ssize_t size =
		pread(fd, bytes, MIN(part->end - part->start, sizeof(bytes)), (off_t)part->start);
	struct perf_map *again = perf_map_new();

	again->line_start = again->fed = part->start;
	perf_map_feed(again, bytes, MAX(size, 0));
	struct perf_entry *entry = perf_map_find(again, addr);

	/* Whatever overlaps it is newer. */
	entry = entry && !g_tree_lookup(map->entries, entry) ? add_entry(map, entry, entry->label)
							     : NULL;
	perf_map_free(again);
	return entry;
}

struct perf_entry *perf_map_recall(struct perf_map *map, int fd, uint64_t addr)
{
	struct perf_entry *entry = NULL;

	for (guint i = map->forgotten_parts; !entry && i-- > 0;) {
		const struct part *part = &g_array_index(map->parts, struct part, i);

		if (part->low <= addr && addr < part->high)
			entry = recall_from(map, fd, part, addr);
	}
	return entry;
}

static int compare_addresses(const void *a, const void *b)
{
	return compare_entries(*(void *const *)a, *(void *const *)b, NULL);
}

GPtrArray *perf_map_take_news(struct perf_map *map)
{
	GPtrArray *news = g_ptr_array_new();
	GHashTableIter iter;
	void *entry;

	for (g_hash_table_iter_init(&iter, map->news); g_hash_table_iter_next(&iter, &entry, NULL);)
		g_ptr_array_add(news, entry);
	g_hash_table_remove_all(map->news);
	g_ptr_array_sort(news, compare_addresses);
	return news;
}
