/* perf-PID.map, where a compiler lists its code: a hex address, a hex size and a label a line. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct frame_rule;
struct function;

struct perf_entry {
	uint64_t addr;
	uint64_t size;
	uint64_t offset; /* of its line in the file */
	const struct frame_rule *rule; /* these three are the user's, and start as zeroes */
	const struct function *function;
	bool is_judged;
	char label[];
};

struct perf_map;

struct perf_map *perf_map_new(void);
void perf_map_free(struct perf_map *map);
/* Takes the next bytes of the file. An entry replaces those that it overlaps; junk is skipped. */
void perf_map_feed(struct perf_map *map, const char *bytes, size_t size);
/* An entry is good until the map next changes. */
struct perf_entry *perf_map_find(const struct perf_map *map, uint64_t addr);
/* Keeps only the last two batches of entries, and no news, so that a long file takes little memory.
 */
void perf_map_trim(struct perf_map *map, unsigned batch);
/* Reads a forgotten entry again from the file that was fed. NULL if there is none. */
struct perf_entry *perf_map_recall(struct perf_map *map, int fd, uint64_t addr);
/* The entries that have come since the last call, and still stand. The caller frees the array. */
GPtrArray *perf_map_take_news(struct perf_map *map);
