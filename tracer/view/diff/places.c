#include "tracer/view/diff/places.h"

#include <string.h>

#include "tracer/view/diff/chance.h"

#define LEAST_SHARE 0.005 /* of all that the old run did */
#define CHANCE_RISE 0.75 /* where a random order moves it; work that is done twice still fails */
#define NOISE 4.0 /* in standard deviations, for a count that hashing or timing moves */
#define LEEWAY 1.1 /* past what a rise in calls predicts */

enum {
	THREADED_FLOOR = 10, /* times the usual one */
	SORT_FLOOR = 10, /* likewise; a short sort can take twice as long in another order */
	OTHER_COMPILER_RISE = 9, /* they unroll, vectorise and inline differently */
};

static const struct {
	uint64_t floor;
	unsigned per_wait; /* what each further wait may add, as a loop around it tries again */
	unsigned counted;
} measures[MEASURES] = {
	[MEASURE_CALLS] = { LEAST_CALLS, 8, 0 },
	[MEASURE_LOOPS] = { 500, 2, COUNTED_LOOPS },
	[MEASURE_SYSCALLS] = { 10, 1, COUNTED_SYSCALLS },
	[MEASURE_ALLOCATIONS] = { 20, 0, COUNTED_ALLOCATIONS },
	[MEASURE_BYTES] = { 64 << 10, 0, COUNTED_ALLOCATIONS },
};

/* The search for one measure's places. */
struct search {
	const struct merged *merged;
	const struct side *side; /* the new one */
	enum measure measure;
	double least_rise;
	double floor;
	bool has_random_sorts;
	GArray *found;
};

static const char *find_place(const struct side *side, const struct call_path *path)
{
	while (path->parent && side->at[path->index]->work.origin != ORIGIN_USER)
		path = path->parent;
	return side->at[path->index]->work.place;
}

/* `own` is what the path itself adds to the new amount, or 0 if that is of all under it. */
static void consider(struct search *search, const uint64_t amounts[2], const struct call_path *path,
		     uint64_t own)
{
	double rise = rise_of(amounts), before = (double)amounts[0];

	if (!path || rise <= before * search->least_rise || rise * rise <= NOISE * NOISE * before)
		return;
	const struct function_work *function = &search->side->at[path->index]->work;
	uint64_t whole =
		merged_spot(search->merged, search->merged->tree->root)->all[search->measure][1];
	struct finding finding = {
		search->measure,      amounts[0], amounts[1],
		rise / (double)whole, path,	  .place = find_place(search->side, path)
	};

	/* A function that was taken as a part of its caller has only its own share to show. */
	if (own && (double)own >= rise) {
		finding.before = own - (amounts[1] - amounts[0]);
		finding.after = own;
	}
	if (own && search->measure == MEASURE_LOOPS &&
	    (function->inlined || function->origin == ORIGIN_USER)) {
		finding.inlined = function->inlined;
		finding.place = function->loop_place ?: finding.place;
	}
	g_array_append_val(search->found, finding);
}

/* Whether it does more only because it is called more. */
static bool is_called_more(const struct spot *spot, enum measure measure)
{
	const uint64_t *all = spot->all[measure];

	return spot->calls[1] > spot->calls[0] &&
	       (double)all[1] * (double)spot->calls[0] <=
		       (double)all[0] * (double)spot->calls[1] * LEEWAY &&
	       rise_of(spot->calls) > (double)spot->calls[0] * LEAST_RISE;
}

/* A sort is judged whole, since each of its parts varies far more than their sum. */
static bool is_unlucky_sort(const struct search *search, const struct call_path *node)
{
	const uint64_t *all = merged_spot(search->merged, node)->all[search->measure];
	double floor = (double)measures[search->measure].floor * SORT_FLOOR;

	return search->has_random_sorts && node->parent &&
	       rise_of(all) <= MAX((double)all[0] * CHANCE_RISE, floor) &&
	       chance_is_sort(node->name);
}

/* It goes down only where the whole has risen, so work that has merely moved is not found. */
static void find_places(struct search *search)
{
	g_autoptr(GPtrArray) pending = g_ptr_array_new();
	enum measure measure = search->measure;

	for (g_ptr_array_add(pending, search->merged->tree->root); pending->len;) {
		const struct call_path *node = g_ptr_array_steal_index(pending, pending->len - 1);
		const struct spot *spot = merged_spot(search->merged, node);

		if (rise_of(spot->all[measure]) <= 0 || is_unlucky_sort(search, node))
			continue;
		if (node->parent && (!spot->leads_to_user || is_called_more(spot, measure))) {
			consider(search, spot->all[measure], spot->path, 0);
			continue;
		}
		/* A compiler may turn a loop so that its head is passed once more in each call. */
		if (measure != MEASURE_LOOPS ||
		    rise_of(spot->own[measure]) > (double)spot->calls[1])
			consider(search, spot->own[measure], spot->source[measure],
				 spot->from_source[measure]);
		for (struct call_path *child = node->first_child; child;
		     child = child->next_sibling)
			g_ptr_array_add(pending, child);
	}
}

static int heaviest_first(const void *left, const void *right)
{
	const struct finding *a = left, *b = right;

	return (a->weight < b->weight) - (a->weight > b->weight) ?: (int)a->measure - (int)b->measure ?:
								     (int)(a->path->index - b->path->index);
}

static void judge(struct places *places, struct search *search)
{
	g_autoptr(GArray) found = search->found = g_array_new(false, false, sizeof(struct finding));
	double explained = 0;

	find_places(search);
	g_array_sort(found, heaviest_first);
	for (guint i = 0; i < found->len; i++) {
		const struct finding *finding = &g_array_index(found, struct finding, i);

		explained += (double)(finding->after - finding->before);
	}
	if (MIN(explained, rise_of(places->totals[search->measure])) <= search->floor)
		return;
	/* Beside the main cause, a place that could not fail alone is only noise. */
	for (guint i = 0; i < found->len; i++) {
		const struct finding *finding = &g_array_index(found, struct finding, i);

		if (!i || (double)(finding->after - finding->before) > search->floor)
			g_array_append_vals(places->findings, finding, 1);
	}
}

void places_judge(struct places *places, const struct merged *merged, const struct side sides[2],
		  const struct limits *limits)
{
	unsigned counted = sides[0].work->stats.counted & sides[1].work->stats.counted;
	bool is_threaded = sides[0].work->is_threaded || sides[1].work->is_threaded;
	double more_waits = MAX((double)sides[1].waits - (double)sides[0].waits, 0);
	bool has_limit = limits->calls_percent >= 0;
	bool is_random = sides[0].random_source || sides[1].random_source;
	double least_rise = has_limit ? limits->calls_percent / 100 : LEAST_RISE;

	places->allows_for_chance = !has_limit && (is_random || is_threaded);
	places->findings = g_array_new(false, false, sizeof(struct finding));
	for (enum measure i = 0; i < MEASURES; i++) {
		const uint64_t *totals = merged_spot(merged, merged->tree->root)->all[i];
		struct search search = { merged, &sides[1], i, .least_rise = least_rise };
		uint64_t floor = MAX(measures[i].floor * (is_threaded ? THREADED_FLOOR : 1),
				     i == MEASURE_BYTES ? 0 : limits->calls_floor);

		memcpy(places->totals[i], totals, sizeof(places->totals[i]));
		places->is_compared[i] = !(measures[i].counted & ~counted);
		if (i <= MEASURE_LOOPS && is_random && !has_limit)
			search.least_rise = CHANCE_RISE;
		search.has_random_sorts = places->allows_for_chance;
		if (i <= MEASURE_LOOPS && sides_differ_in_compiler(sides))
			search.least_rise = MAX(search.least_rise, OTHER_COMPILER_RISE);
		search.floor = MAX((double)floor, (double)totals[0] * LEAST_SHARE) +
			       more_waits * measures[i].per_wait;
		if (places->is_compared[i])
			judge(places, &search);
	}
	g_array_sort(places->findings, heaviest_first);
}
