#include "tracer/view/diff/compare.h"

#include <fnmatch.h>
#include <string.h>

#include "tracer/view/paths/work.h"

#define NO_CAUSE G_MAXUINT
/* How far a count may exceed what its caller's change predicts, and still be blamed on it. */
#define LEEWAY 0.1

/* One path in both inputs. Where an input lacks it, the pointer is to `absent`. */
struct pair {
	const struct call_path *before;
	const struct call_path *after;
	guint parent;
	guint cause; /* among the changes */
	struct change calls;
	uint64_t explained_ns; /* how much slower its slower children have become */
};

static const struct call_path absent;

static GArray *pair_up(const struct call_paths *before, const struct call_paths *after)
{
	GArray *pairs = g_array_new(false, false, sizeof(struct pair));
	struct pair root = { .before = before->root, .after = after->root, .cause = NO_CAUSE };

	g_array_append_val(pairs, root);
	for (guint i = 0; i < pairs->len; i++) {
		struct pair parent = g_array_index(pairs, struct pair, i);
		struct pair pair = { .parent = i, .cause = NO_CAUSE };

		for (pair.after = parent.after->first_child; pair.after;
		     pair.after = pair.after->next_sibling) {
			pair.before =
				call_paths_find(before, parent.before, pair.after->name) ?: &absent;
			g_array_append_val(pairs, pair);
		}
		pair.after = &absent;
		for (pair.before = parent.before->first_child; pair.before;
		     pair.before = pair.before->next_sibling)
			if (!call_paths_find(after, parent.after, pair.before->name))
				g_array_append_val(pairs, pair);
	}
	return pairs;
}

static bool exceeds(uint64_t before, uint64_t after, double percent)
{
	return after > before && (double)(after - before) * 100 > (double)before * percent;
}

static struct change judge_calls(const struct pair *pair, const struct limits *limits)
{
	uint64_t before = pair->before->calls, after = pair->after->calls;

	if (before == after)
		return (struct change){ .kind = CHANGE_NONE };
	return (struct change){
		.kind = !before	 ? CHANGE_NEW
			: !after ? CHANGE_GONE
				 : CHANGE_CALLS,
		.path = after ? pair->after : pair->before,
		.before = before,
		.after = after,
		.fails = limits->is_exact ||
			 (exceeds(before, after, MAX(limits->calls_percent, 0)) &&
			  after - before > limits->calls_floor),
	};
}

static bool explains(const struct change *parent, const struct change *child)
{
	if (!parent->kind || (child->fails && !parent->fails) ||
	    (child->after > child->before) != (parent->after > parent->before))
		return false;
	if (parent->kind != CHANGE_CALLS)
		return true;
	double expected = (double)child->before * (double)parent->after / (double)parent->before;
	double overshoot =
		((double)child->after - expected) * (child->after > child->before ? 1 : -1);

	/* A small change in the caller must not hide a larger one of the callee's own. */
	return overshoot < 1 + MIN(expected * LEEWAY, ABS(expected - (double)child->before));
}

static void find_call_changes(GArray *pairs, const struct limits *limits, GArray *changes)
{
	for (guint i = 1; i < pairs->len; i++) {
		struct pair *pair = &g_array_index(pairs, struct pair, i);
		const struct pair *parent = &g_array_index(pairs, struct pair, pair->parent);

		pair->calls = judge_calls(pair, limits);
		if (!pair->calls.kind)
			continue;
		if (explains(&parent->calls, &pair->calls)) {
			pair->cause = parent->cause;
			g_array_index(changes, struct change, pair->cause).consequences++;
		} else {
			pair->cause = changes->len;
			g_array_append_val(changes, pair->calls);
		}
	}
}

static bool is_slower(uint64_t before, uint64_t after, const struct limits *limits)
{
	return exceeds(before, after, limits->time_percent) &&
	       after - before > limits->time_floor_ns;
}

/* For time the blame goes upward: a slow callee is the cause of its slow callers. */
static void find_time_changes(GArray *pairs, const struct limits *limits, GArray *changes)
{
	for (guint i = pairs->len; i-- > 1;) {
		const struct pair *pair = &g_array_index(pairs, struct pair, i);
		struct change change = { CHANGE_TIME, pair->after, pair->before->total,
					 pair->after->total, .fails = true };
		uint64_t explained_ns = MIN(pair->explained_ns, change.after);

		if (pair->before->calls &&
		    is_slower(change.before, change.after - explained_ns, limits)) {
			g_array_append_val(changes, change);
			explained_ns = change.after - change.before;
		}
		g_array_index(pairs, struct pair, pair->parent).explained_ns += explained_ns;
	}
}

static int compare_changes(const void *left, const void *right)
{
	const struct change *a = left, *b = right;
	uint64_t a_size = MAX(a->before, a->after) - MIN(a->before, a->after);
	uint64_t b_size = MAX(b->before, b->after) - MIN(b->before, b->after);
	int orders[] = {
		b->fails - a->fails,
		(a->kind == CHANGE_TIME) - (b->kind == CHANGE_TIME),
		(int)a->path->depth - (int)b->path->depth,
		(a_size < b_size) - (a_size > b_size),
	};

	for (size_t i = 0; i < G_N_ELEMENTS(orders); i++)
		if (orders[i])
			return orders[i];
	return strcmp(a->path->name, b->path->name);
}

GArray *compare_paths(const struct call_paths *before, const struct call_paths *after,
		      const struct limits *limits)
{
	GArray *changes = g_array_new(false, false, sizeof(struct change));
	g_autoptr(GArray) pairs = pair_up(before, after);

	find_call_changes(pairs, limits, changes);
	if (limits->time_percent >= 0)
		find_time_changes(pairs, limits, changes);
	g_array_sort(changes, compare_changes);
	return changes;
}

bool compare_ignores(const struct limits *limits, const char *name)
{
	for (guint i = 0; limits->ignored && i < limits->ignored->len; i++)
		if (!fnmatch(limits->ignored->pdata[i], name, 0) ||
		    g_str_equal(limits->ignored->pdata[i], name))
			return true;
	return false;
}

struct call_paths *compare_prune(const struct call_paths *paths, const struct limits *limits,
				 bool drops_syscalls)
{
	struct call_paths *kept = call_paths_new(CALL_PATHS_STABLE, paths->unit);
	g_autofree struct call_path **copies = g_new0(struct call_path *, paths->all->len);

	copies[0] = kept->root;
	for (guint i = 1; i < paths->all->len; i++) {
		const struct call_path *path = paths->all->pdata[i];
		struct call_path *parent = copies[path->parent->index];

		if (!parent || compare_ignores(limits, path->name))
			continue;
		if (drops_syscalls && g_str_has_prefix(path->name, WORK_SYSCALL)) {
			copies[i] = parent;
		} else {
			copies[i] = call_paths_child(kept, parent, path->name, NULL);
			copies[i]->calls += path->calls;
		}
		copies[i]->self += path->self;
	}
	call_paths_add_up(kept);
	return kept;
}

/* Recursion has been folded, so no path holds a function twice. */
struct call_paths *compare_flatten(const struct call_paths *paths)
{
	struct call_paths *flat = call_paths_new(CALL_PATHS_STABLE, paths->unit);

	for (guint i = 1; i < paths->all->len; i++) {
		const struct call_path *path = paths->all->pdata[i];
		struct call_path *function = call_paths_child(flat, flat->root, path->name, NULL);

		function->calls += path->calls;
		function->self += path->total;
	}
	call_paths_add_up(flat);
	return flat;
}
