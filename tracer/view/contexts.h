/* A tree of call paths, each with its count and its weight. */
#pragma once

#include "tracer/trace/sink.h"

enum unit {
	UNIT_NS,
	UNIT_BYTES,
};

struct context {
	const char *name; /* NULL for the root, which stands for no call */
	const char *module; /* NULL where functions go by name alone */
	struct context *parent;
	struct context *first_child; /* the latest first */
	struct context *next_sibling;
	uint64_t calls;
	uint64_t self;
	uint64_t total; /* set by contexts_add_up() */
	uint32_t depth; /* 0 for the root */
};

enum context_rules {
	/* Stacks as they were. Only past the limits below does recursion fold. */
	CONTEXTS_EXACT,
	/* What survives a rebuild: no recursion, unnamed functions, suffixes or modules. */
	CONTEXTS_STABLE,
};

#define CONTEXTS_EXACT_DEPTH 256
#define CONTEXTS_EXACT_COUNT 500000

#define CONTEXTS_RECENT (1 << 14)

/* Where a call of `function` leads from a context. */
struct context_step {
	const struct context *from;
	const struct function *function;
	struct context *to;
	bool counts;
};

struct contexts {
	GPtrArray *all; /* the root first, and each parent before its children */
	struct context *root;
	enum unit unit;
	bool has_folded; /* an exact tree has passed its limits */

	enum context_rules rules;
	GStringChunk *names;
	GHashTable *children;
	GHashTable *steps;
	struct context_step *recent;
};

struct contexts *contexts_new(enum context_rules rules, enum unit unit);
void contexts_free(struct contexts *contexts);
/* Makes the child if it is new. The strings are copied. */
struct context *contexts_child(struct contexts *contexts, struct context *parent, const char *name,
			       const char *module);
/* In a stable tree: the child, or NULL. */
const struct context *contexts_find(const struct contexts *contexts, const struct context *parent,
				    const char *name);
/* For a sink's hooks. They use call->view. */
void contexts_enter_slowly(struct contexts *contexts, struct call *call, const struct call *parent);
void contexts_leave(struct sink *sink, struct task *task, const struct call *call, uint64_t end_ns,
		    enum how how);
void contexts_add_up(struct contexts *contexts);

static inline guint contexts_hash(const void *a, const void *b)
{
	return ((uintptr_t)a * 31 + (uintptr_t)b) * UINT64_C(0x9e3779b97f4a7c15) >> 32;
}

static inline void contexts_enter(struct contexts *contexts, struct call *call,
				  const struct call *parent)
{
	const struct context *from = parent ? (struct context *)parent->view : contexts->root;
	const struct context_step *step =
		&contexts->recent[contexts_hash(from, call->function) % CONTEXTS_RECENT];

	if (G_UNLIKELY(step->from != from || step->function != call->function || step->to == from ||
		       call->was_open)) {
		contexts_enter_slowly(contexts, call, parent);
		return;
	}
	call->view = (uintptr_t)step->to;
	step->to->calls++;
}
