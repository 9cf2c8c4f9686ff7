/* The views, and what they share. None owns its output. */
#pragma once

#include "tracer/base/output.h"
#include "tracer/trace/listing.h"
#include "tracer/trace/sink.h"

enum sort_key {
	SORT_SELF,
	SORT_TOTAL,
	SORT_CALLS,
	SORT_P50,
	SORT_P99,
	SORT_MAX,
	SORT_NAME,
	SORT_CPU,
	SORT_BLOCKED,
	SORT_PEAK, /* the rest are the heap's */
	SORT_LEAKED,
	SORT_UNREACHABLE,
	SORT_TEMPORARY,
};

static inline bool sort_needs_waits(enum sort_key key)
{
	return key == SORT_CPU || key == SORT_BLOCKED;
}

/* What each line of the tree starts with. The first three are -t, given so many times. */
enum stamp {
	STAMP_NONE,
	STAMP_SECONDS,
	STAMP_MICROSECONDS,
	STAMP_SINCE_1970,
};

enum limit_result {
	LIMIT_WITHIN,
	LIMIT_OVER,
	LIMIT_UNKNOWN, /* what was seen is within the limits, but not all was seen */
};

struct heap_limits {
	uint64_t leaked_bytes; /* these three are UINT64_MAX for no limit */
	uint64_t peak_bytes;
	uint64_t unreachable_bytes;
	enum limit_result result; /* these two are set by the view */
	bool has_no_heap;
};

static inline bool heap_limits_are_set(const struct heap_limits *limits)
{
	return (limits->leaked_bytes & limits->peak_bytes & limits->unreachable_bytes) !=
	       UINT64_MAX;
}

struct view_options {
	bool json;
	bool color;
	bool quiet; /* text only: no notices, and no footer for a whole tree */
	bool per_thread;
	bool has_groups;
	const char *rows_are; /* "module" or "file", where a summary's are not functions */
	bool heap;
	bool expects_arguments; /* these two were asked of a recording, which may lack them */
	bool expects_stacks;
	unsigned counted; /* what --count asks for, or 0 */
	bool shows_gaps; /* -r */
	enum stamp stamp;
	bool has_sort; /* it was given, and is not just the default */
	enum sort_key sort;
	uint32_t top; /* the most rows that a summary shows, or 0 */
	uint64_t interval_ns; /* or 0 */
	bool is_period; /* one of those, which has no footer */
	struct heap_limits *heap_limits; /* or NULL */
	/* Takes a sentence that the format has no room for. */
	void (*warn)(const char *sentence);
	/* For --watch. Returns what came of it, which the caller frees. */
	char *(*change_probes)(void *context, const char *pattern, bool adds);
	void *context;
};

struct view {
	const char *name;
	struct sink *(*new)(struct output *output, const struct view_options *options);
	bool is_streamed; /* it prints as the calls come */
	bool is_binary;
	bool is_timeless;
	bool needs_heap;
	bool needs_locks;
	bool needs_functions; /* those that never ran, too */
	bool needs_lanes; /* each task's calls must nest */
	bool is_picture;
	bool has_both_names;
	/* The rest say which options apply. */
	bool can_show_samples;
	bool has_json;
	bool has_color;
	bool has_top;
	bool can_sort;
	bool can_split_threads;
	bool can_show_heap;
	bool has_times; /* for --raw-times */
	bool is_tree;
	bool shows_details; /* arguments and stacks */
	bool shows_lines;
	bool shows_waits;
	bool shows_work; /* --count */
};

/* Ends with a NULL name. */
extern const struct view view_table[];

struct sink *tree_new(struct output *output, const struct view_options *options);
struct sink *summary_new(struct output *output, const struct view_options *options);
struct sink *paths_new(struct output *output, const struct view_options *options);
struct sink *lcov_new(struct output *output, const struct view_options *options);
struct sink *html_new(struct output *output, const struct view_options *options);
struct sink *watch_new(struct output *output, const struct view_options *options);
/* Shows each period in a view of that kind. */
struct sink *interval_new(struct output *output, const struct view_options *options,
			  const struct view *view);
struct sink *locks_view_new(struct output *output, const struct view_options *options);
/* `threads` holds struct thread_report. */
void threads_print(struct output *output, const struct view_options *options, const GArray *threads,
		   const struct stats *stats);
/* `listings` holds struct listing, in the order to print. */
void list_print(struct output *output, const struct view_options *options, const GArray *listings,
		const struct stats *stats);
