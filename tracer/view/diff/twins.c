#include "tracer/view/diff/twins.h"

#include <string.h>

enum {
	MOST_CANDIDATES = 256, /* among a caller's callees; past that, no name is looked for */
};

/* The part of all their callees that they share. */
static double share_callees(const struct member *before, const struct member *after)
{
	guint shared = 0, all = g_hash_table_size(after->callees);
	GHashTableIter iter;
	gpointer callee;

	for (g_hash_table_iter_init(&iter, before->callees);
	     g_hash_table_iter_next(&iter, &callee, NULL); all++)
		shared += g_hash_table_contains(after->callees, ((struct member *)callee)->twin);
	return all ? (double)shared / (all - shared) : 0;
}

static bool are_in_one_file(const char *a, const char *b)
{
	return !a || !b || !strncmp(a, b, strcspn(a, ":") + 1);
}

/* 0 unless one could be the other. */
static double liken(const struct member *before, const struct member *after)
{
	if (after->twin || after->work.origin != ORIGIN_USER)
		return 0;
	double shared = share_callees(before, after);
	bool has_same_calls = before->calls == after->calls;
	bool is_in_same_file = are_in_one_file(before->work.place, after->work.place);

	if (shared < 0.5 && !(has_same_calls && is_in_same_file))
		return 0;
	return 2 * (has_same_calls + shared) + !g_strcmp0(before->work.place, after->work.place) +
	       (before->work.iterations == after->work.iterations);
}

/* A function keeps its caller when it is renamed. NULL if two are as likely. */
static struct member *find_new_name(const struct member *before, const struct member *caller)
{
	struct member *best = NULL;
	double most = 0;
	GHashTableIter iter;
	gpointer callee;

	if (!caller || g_hash_table_size(caller->callees) > MOST_CANDIDATES)
		return NULL;
	for (g_hash_table_iter_init(&iter, caller->callees);
	     g_hash_table_iter_next(&iter, &callee, NULL);) {
		double likeness = liken(before, callee);

		if (likeness >= most)
			best = likeness > most ? callee : NULL;
		most = MAX(most, likeness);
	}
	return best;
}

static void join(struct member *before, struct member *after)
{
	before->twin = after;
	if (after)
		after->twin = before;
}

GPtrArray *twins_pair(struct side sides[2])
{
	const GPtrArray *members = sides[0].members;
	GPtrArray *renamed = g_ptr_array_new();

	for (guint i = 0; i < members->len; i++)
		join(members->pdata[i],
		     g_hash_table_lookup(sides[1].by_key,
					 ((struct member *)members->pdata[i])->key));
	for (guint i = 1; i < members->len; i++) {
		struct member *member = members->pdata[i];

		if (member->twin || member->work.origin != ORIGIN_USER)
			continue;
		join(member,
		     find_new_name(member, sides[0].at[member->first->parent->index]->twin));
		if (member->twin)
			g_ptr_array_add(renamed, member);
	}
	return renamed;
}
