/* A function that only one run has is taken as a part of its caller. */
#include "tracer/view/diff/merged.h"

#include <string.h>

enum {
	/* How many calls one call or iteration of a caller could have had inlined. */
	MOST_INLINED = 8,
};

static void add(struct spot *spot, int run, enum measure measure, uint64_t amount,
		const struct call_path *path)
{
	spot->own[measure][run] += amount;
	if (!run || amount <= spot->from_source[measure])
		return;
	spot->from_source[measure] = amount;
	spot->source[measure] = path;
}

/* A compiler also expands memcpy and its kin, and the C++ library's templates. */
static bool may_be_inlined(const struct member *member)
{
	return member->work.origin != ORIGIN_IMPORT || strstr(member->key, "::") ||
	       g_str_has_prefix(member->key, "mem") || g_str_equal(member->key, "bcmp");
}

/* Whether the other run never makes this call, and could have had it inline. */
static bool is_excused(const struct side *side, const struct call_path *path)
{
	const struct member *callee = side->at[path->index],
			    *caller = side->at[path->parent->index];

	/* Rust waits through that one, and the system call itself is what counts. */
	if (g_str_equal(callee->key, "syscall"))
		return true;
	if (callee->twin && caller->twin &&
	    g_hash_table_contains(caller->twin->callees, callee->twin))
		return false;
	/* What an inlined function calls is its caller's, and so is not new. */
	if (callee->twin && callee->twin->calls > callee->calls / 2)
		return false;
	return may_be_inlined(callee) &&
	       path->calls / MOST_INLINED <= MAX(path->parent->calls, 1) + caller->work.iterations;
}

static void add_path(struct merged *merged, const struct side *side, int run,
		     const struct call_path *path, struct spot *spot)
{
	if (g_str_has_prefix(path->name, WORK_SYSCALL))
		add(spot, run, MEASURE_SYSCALLS, path->calls, path);
	else if (is_excused(side, path))
		merged->excused[run] += path->calls;
	else
		add(spot, run, MEASURE_CALLS, path->calls, path);
	add(spot, run, MEASURE_ALLOCATIONS, path->allocations, path);
	add(spot, run, MEASURE_BYTES, path->bytes, path);
}

/* Returns the node of each of the run's paths. */
static struct call_path **add_side(struct merged *merged, const struct side *side, int run)
{
	const GPtrArray *all = side->work->paths->all;
	struct call_path **nodes = g_new0(struct call_path *, all->len);

	nodes[0] = merged->tree->root;
	for (guint i = 1; i < all->len; i++) {
		const struct call_path *path = all->pdata[i];
		const struct member *member = side->at[i];

		if (!member)
			continue;
		nodes[i] = nodes[path->parent->index];
		if (member->twin)
			nodes[i] = call_paths_child(merged->tree, nodes[i],
						    (run ? member : member->twin)->key, NULL);
		g_array_set_size(merged->spots, merged->tree->all->len);
		struct spot *spot = merged_spot(merged, nodes[i]);

		add_path(merged, side, run, path, spot);
		spot->leads_to_user |= member->work.origin == ORIGIN_USER;
		spot->calls[run] += member->twin ? path->calls : 0;
		if (run && member->twin && (!spot->path || path->calls > spot->path->calls))
			spot->path = path;
	}
	return nodes;
}

/* The place where its calls have risen most, or else where they are most. */
static bool is_better_home(const struct spot *spot, const struct call_path *path,
			   const struct spot *best, const struct call_path *best_path)
{
	uint64_t rise = spot->calls[1] - MIN(spot->calls[0], spot->calls[1]);
	uint64_t best_rise = best->calls[1] - MIN(best->calls[0], best->calls[1]);

	if (rise != best_rise || path->calls != best_path->calls)
		return rise != best_rise ? rise > best_rise : path->calls > best_path->calls;
	/* The order of a file's lines must not decide. */
	while (path->depth && best_path->depth && path->name == best_path->name) {
		path = path->parent;
		best_path = best_path->parent;
	}
	return g_strcmp0(path->name, best_path->name) < 0;
}

/* Loops are counted by function, so each function's go to one place, the same in both runs. */
static void add_loops(struct merged *merged, const struct side *side, int run,
		      struct call_path *const *nodes)
{
	g_autoptr(GHashTable) homes = g_hash_table_new(NULL, NULL);
	const GPtrArray *all = side->work->paths->all;

	for (guint i = 1; i < all->len; i++) {
		const struct call_path *best = g_hash_table_lookup(homes, side->at[i]);

		if (side->at[i] &&
		    (!best || is_better_home(merged_spot(merged, nodes[i]), all->pdata[i],
					     merged_spot(merged, nodes[best->index]), best)))
			g_hash_table_insert(homes, side->at[i], all->pdata[i]);
	}
	for (guint i = 1; i < side->members->len; i++) {
		const struct member *member = side->members->pdata[i];
		const struct call_path *home = g_hash_table_lookup(homes, member);
		struct spot *spot = merged_spot(merged, nodes[home->index]);

		if (member->is_under_ignored || (member->twin && member->twin->is_under_ignored))
			continue;
		if (run && member->twin)
			add(spot, 0, MEASURE_LOOPS, member->twin->work.iterations, NULL);
		if (run || !member->twin)
			add(spot, run, MEASURE_LOOPS, member->work.iterations, home);
	}
}

static void add_up(struct merged *merged)
{
	for (guint i = merged->spots->len; i-- > 0;) {
		const struct call_path *node = merged->tree->all->pdata[i];
		struct spot *spot = merged_spot(merged, node);
		struct spot *parent = node->parent ? merged_spot(merged, node->parent) : NULL;

		for (int j = 0; j < 2 * MEASURES; j++) {
			spot->all[j / 2][j % 2] += spot->own[j / 2][j % 2];
			if (parent)
				parent->all[j / 2][j % 2] += spot->all[j / 2][j % 2];
		}
		if (parent)
			parent->leads_to_user |= spot->leads_to_user;
	}
}

void merged_init(struct merged *merged, const struct side sides[2])
{
	*merged = (struct merged){ call_paths_new(CALL_PATHS_STABLE, UNIT_NS),
				   .spots = g_array_new(false, true, sizeof(struct spot)) };
	g_array_set_size(merged->spots, 1);
	g_autofree struct call_path **before = add_side(merged, &sides[0], 0);
	g_autofree struct call_path **after = add_side(merged, &sides[1], 1);

	add_loops(merged, &sides[0], 0, before);
	add_loops(merged, &sides[1], 1, after);
	add_up(merged);
}

void merged_clear(struct merged *merged)
{
	call_paths_free(merged->tree);
	g_array_unref(merged->spots);
}
