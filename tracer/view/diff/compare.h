/* Finds what differs between two sets of call paths, and which differences cause the others. */
#pragma once

#include "tracer/view/paths/call_paths.h"

struct limits {
	double calls_percent; /* negative for the default */
	double time_percent; /* negative if times are not compared */
	uint64_t time_floor_ns;
	uint64_t calls_floor; /* a rise of up to so many passes */
	GPtrArray *ignored; /* globs */
	bool is_exact;
};

enum change_kind {
	CHANGE_NONE,
	CHANGE_NEW,
	CHANGE_CALLS,
	CHANGE_TIME,
	CHANGE_GONE,
};

struct change {
	enum change_kind kind;
	const struct call_path *path;
	uint64_t before; /* calls, or nanoseconds */
	uint64_t after;
	uint64_t consequences; /* the paths under it that changed only because it did */
	bool fails;
};

/* Holds struct change: the causes only, failures first. Both trees have been added up. */
GArray *compare_paths(const struct call_paths *before, const struct call_paths *after,
		      const struct limits *limits);
/* Whether --ignore names it. */
bool compare_ignores(const struct limits *limits, const char *name);
/* A copy without what is ignored, and if asked, without system calls. */
struct call_paths *compare_prune(const struct call_paths *paths, const struct limits *limits,
				 bool drops_syscalls);
/* A tree of one level, with each function's calls and total time. */
struct call_paths *compare_flatten(const struct call_paths *paths);
