/* One address space's perf map, which names the code that it generates. */
#pragma once

#include "tracer/runtime/perf_map.h"

struct code_map {
	struct perf_map *entries;
	int fd; /* -1 until the file is found */
	int target_fd; /* the process's own descriptor for it, or WATCH_ANY_FD */
	bool is_expected; /* the process holds it open, or soon will */
	bool keeps_all; /* or else entries are forgotten, and read again as needed */
	bool has_missed; /* something was looked up in vain */
	int64_t read_us;
	const struct frame_rule *last_rule; /* of the code that was last looked at, or NULL */
	struct code_map *parent; /* that of the process that forked this one, or NULL */
	uint64_t parent_size; /* of its file at the time */
};

/* `parent` may be NULL. */
struct code_map *code_map_new(struct code_map *parent);
void code_map_release(struct code_map *map);
/* Looks for the file if need be, and reads what is new. `tid` is any thread of the process. */
void code_map_read(struct code_map *map, int tid);
/* The same for a file that a runtime writes only as it ends, or on request. */
void code_map_read_last(struct code_map *map, int tid);
/* NULL if it has nothing there. An entry is good until the next call. */
struct perf_entry *code_map_find(struct code_map *map, int tid, uint64_t addr);
void code_map_remove_file(const struct code_map *map);
