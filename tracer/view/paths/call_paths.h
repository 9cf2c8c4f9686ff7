/* A tree of call paths, each with its count and its weight. */
#pragma once

#include "tracer/trace/sink.h"

enum unit {
	UNIT_NS,
	UNIT_BYTES,
};

struct call_path {
	const char *name; /* NULL for the root, which stands for no call */
	const char *module; /* NULL where functions go by name alone */
	const struct function
		*function; /* the first to lead here, while the trace lasts; or NULL */
	struct call_path *parent;
	struct call_path *first_child; /* the latest first */
	struct call_path *next_sibling;
	uint64_t calls;
	uint64_t self;
	uint64_t total; /* set by call_paths_add_up() */
	uint64_t allocations; /* these two are its own, and are set only where work is counted */
	uint64_t bytes;
	uint32_t depth; /* 0 for the root */
	uint32_t index; /* in `all` */
};

enum call_path_rules {
	/* Stacks as they were. Only past the limits below does recursion fold. */
	CALL_PATHS_EXACT,
	/* What survives a rebuild: no recursion, unnamed functions, suffixes or modules. */
	CALL_PATHS_STABLE,
};

#define CALL_PATHS_EXACT_DEPTH 256
#define CALL_PATHS_EXACT_COUNT 500000

#define CALL_PATHS_RECENT (1 << 14)

/* The path that a call of `function` leads to from the path `from`. */
struct call_path_step {
	const struct call_path *from;
	const struct function *function;
	struct call_path *to;
	bool counts;
	bool may_continue; /* it may be the rest of its caller's call */
};

struct call_paths {
	GPtrArray *all; /* the root first, and each parent before its children */
	struct call_path *root;
	enum unit unit;
	bool is_sampled; /* then a path of a caller and a callee has all their calls, from any stack
			  */
	bool has_folded; /* an exact tree has passed its limits */
	const char *stripped; /* a module whose unnamed functions a stable tree has left out */

	enum call_path_rules rules;
	GStringChunk *names;
	GHashTable *children;
	GHashTable *steps;
	struct call_path_step *recent;
};

struct call_paths *call_paths_new(enum call_path_rules rules, enum unit unit);
void call_paths_free(struct call_paths *paths);
/* Makes the child if it is new. The strings are copied. */
struct call_path *call_paths_child(struct call_paths *paths, struct call_path *parent,
				   const char *name, const char *module);
/* In a stable tree: the child, or NULL. */
const struct call_path *call_paths_find(const struct call_paths *paths,
					const struct call_path *parent, const char *name);
/* For a sink's hooks. They use call->view. */
void call_paths_enter(struct call_paths *paths, struct call *call, const struct call *parent);
void call_paths_leave(struct sink *sink, struct task *task, const struct call *call,
		      uint64_t end_ns, enum how how);
/* The path that a call of `function` leads to. */
struct call_path *call_paths_follow(struct call_paths *paths, struct call_path *from,
				    const struct function *function);
/* The same, or `from` if no call has gone that way. */
struct call_path *call_paths_retrace(const struct call_paths *paths, struct call_path *from,
				     const struct function *function);
/* Without the suffixes that a compiler gives to clones and instances. The caller frees it. */
char *call_paths_stable_name(const char *name);
void call_paths_add_up(struct call_paths *paths);

static inline guint call_paths_hash(const void *a, const void *b)
{
	return ((uintptr_t)a * 31 + (uintptr_t)b) * UINT64_C(0x9e3779b97f4a7c15) >> 32;
}

/* Counts a call and returns its path, or NULL if it needs call_paths_enter(). */
static inline struct call_path *call_paths_try_enter(const struct call_path_step *recent,
						     const struct call_path *from,
						     const struct function *function)
{
	const struct call_path_step *step =
		&recent[call_paths_hash(from, function) % CALL_PATHS_RECENT];

	if (G_UNLIKELY(step->from != from || step->function != function || step->may_continue))
		return NULL;
	step->to->calls += step->counts;
	return step->to;
}
