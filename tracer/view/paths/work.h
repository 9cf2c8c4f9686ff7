/* All that the gate knows of a run: its stable paths, its functions, and how it ended. */
#pragma once

#include "tracer/view/paths/call_paths.h"

#define WORK_SYSCALL "syscall:"

enum work_origin {
	ORIGIN_USER,
	ORIGIN_LIBRARY, /* compiled into the program, so it may be inlined */
	ORIGIN_IMPORT,
};

/* The strings here and below belong to the paths, and may be NULL. */
struct function_work {
	const char *name;
	enum work_origin origin;
	const char *place; /* "file.c:12" */
	uint64_t iterations;
	uint64_t busiest; /* the iterations of the clone that the next two come from */
	const char *loop_place;
	const char *inlined; /* the user's functions that hold that loop, joined by ; */
};

struct work {
	struct call_paths *paths;
	GHashTable *functions; /* by name */
	struct stats stats; /* with no omissions */
	uint64_t status; /* of the first process */
	const char *signal; /* that killed it, or that crashed any other */
	const char *died_in;
	bool is_threaded;

	int pid;
	GArray *sites;
};

/* The paths stay the caller's. */
void work_init(struct work *work, struct call_paths *paths);
void work_clear(struct work *work);
/* Makes it if it is new. */
struct function_work *work_function(struct work *work, const char *name);
/* The user's, with nothing else known, if there is no such function. */
struct function_work work_find(const struct work *work, const char *name);
const char *work_keep(struct work *work, const char *text);

/* For a sink's hooks. */
void work_on_heap(struct work *work, const struct heap_event *event);
void work_on_notice(struct work *work, const struct task *task, const struct notice *notice);
void work_on_task_end(struct work *work, const struct task *task);
void work_on_tally(struct work *work, const struct tally *tally);
/* Keeps only what is in `wanted`, a set of enum counted. */
void work_on_finish(struct work *work, const struct stats *stats, unsigned wanted);
