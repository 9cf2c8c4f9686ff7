#include "tracer/trace/filter/runs.h"

#include <xxhash.h>

#include "tracer/trace/detail.h"

enum {
	LOOK_BACK = 96,
	MOST_MEMBERS = 32, /* when a group is found */
	MOST_STRAYS = 8, /* between two of a group's turns */
	/* Calls whose insides differ are added up only if they are many, or take many lines. */
	UNLIKE_TURNS = 8,
	UNLIKE_SIZE = 48,
	GROUP_SIZE = 6,
};

void runs_free(void *data)
{
	struct run_of_calls *run = data;

	if (!run)
		return;
	g_clear_pointer(&run->inner, g_ptr_array_unref);
	g_free(run->entry_detail);
	g_free(run->end_detail);
	g_free(run);
}

GPtrArray *runs_new_list(void)
{
	return g_ptr_array_new_with_free_func(runs_free);
}

static uint64_t mix(uint64_t hash, uint64_t more)
{
	return XXH3_64bits_withSeed(&more, sizeof(more), hash);
}

static uint64_t mix_detail(uint64_t hash, const char *detail)
{
	return detail ? XXH3_64bits_withSeed(detail, detail_size(detail), hash) : hash;
}

static struct run_of_calls *run_at(const GPtrArray *list, guint index)
{
	return list->pdata[index];
}

void runs_seal(struct run_of_calls *run)
{
	run->values = mix_detail(mix_detail(0, run->entry_detail), run->end_detail);
	run->shape = (uintptr_t)run->function;
	run->size = 1;
	for (guint i = 0; run->inner && i < run->inner->len; i++) {
		const struct run_of_calls *inner = run_at(run->inner, i);

		run->values = inner->values ? mix(run->values, inner->values) : run->values;
		run->shape = mix(run->shape, inner->shape);
		run->size += inner->size;
	}
}

void runs_add_up(struct run_of_calls *sum, const struct run_of_calls *more)
{
	sum->start_ns = sum->calls ? MIN(sum->start_ns, more->start_ns) : more->start_ns;
	sum->calls += more->calls;
	sum->end_ns = MAX(sum->end_ns, more->end_ns);
	sum->total_ns += more->total_ns;
	sum->slowest_ns = MAX(sum->slowest_ns, more->slowest_ns);
	sum->has_waits |= more->has_waits;
	waits_add(&sum->waits, more->waits);
}

/* Calls with different values are never added together, since that would hide some. */
static bool are_like(const struct run_of_calls *a, const struct run_of_calls *b)
{
	return a->function == b->function && a->function && a->values == b->values &&
	       a->how == b->how && a->was_open == b->was_open;
}

/* In the run, or among its members if it is a group. */
static struct run_of_calls *find_like(struct run_of_calls *among, const struct run_of_calls *run)
{
	for (guint i = 0; !among->function && i < among->inner->len; i++)
		if (are_like(run_at(among->inner, i), run))
			return run_at(among->inner, i);
	return are_like(among, run) ? among : NULL;
}

static int64_t absorb(struct run_of_calls *outer, struct run_of_calls *more, guint *next);

/* These two take over `more`, and return by how much the other has grown. */
static int64_t merge(struct run_of_calls *sum, struct run_of_calls *more)
{
	int64_t growth = 0;
	guint next = 0;

	runs_add_up(sum, more);
	for (guint i = 0; more->inner && i < more->inner->len; i++)
		growth += absorb(sum, g_steal_pointer(&more->inner->pdata[i]), &next);
	runs_free(more);
	return growth;
}

/* Like calls mostly make theirs in one order, so the search starts at `next`. */
static int64_t absorb(struct run_of_calls *outer, struct run_of_calls *more, guint *next)
{
	int64_t growth = (int64_t)more->size;

	if (!more->function) {
		growth = 0;
		for (guint i = 0; i < more->inner->len; i++)
			growth += absorb(outer, g_steal_pointer(&more->inner->pdata[i]), next);
		runs_free(more);
		return growth;
	}
	if (!outer->function)
		runs_add_up(outer, more);
	outer->inner = outer->inner ?: runs_new_list();
	for (guint i = 0; i < outer->inner->len && more; i++) {
		struct run_of_calls *holder = run_at(outer->inner, *next %= outer->inner->len);
		struct run_of_calls *like = find_like(holder, more);

		*next += !like || like == holder;
		if (like)
			growth = like == holder
					 ? merge(like, g_steal_pointer(&more))
					 : absorb(holder, g_steal_pointer(&more), &(guint){ 0 });
	}
	if (more)
		g_ptr_array_add(outer->inner, more);
	outer->size += growth;
	return growth;
}

/* Makes one run of those from `first` on. */
static int64_t gather(GPtrArray *list, guint first)
{
	struct run_of_calls *group = run_at(list, first);
	int64_t before = 0;

	for (guint i = first; i < list->len; i++)
		before += (int64_t)run_at(list, i)->size;
	if (group->function) {
		group = g_new0(struct run_of_calls, 1);
		group->size = 1;
		absorb(group, list->pdata[first], &(guint){ 0 });
	}
	for (guint i = first + 1; i < list->len; i++)
		absorb(group, g_steal_pointer(&list->pdata[i]), &(guint){ 0 });
	if (group != list->pdata[first])
		runs_seal(group);
	list->pdata[first] = group;
	g_ptr_array_set_size(list, (int)first + 1);
	return (int64_t)group->size - before;
}

/* Where the longest stretch starts that ends the list and mostly repeats itself; or the length. */
static guint find_repeats(const GPtrArray *list)
{
	const struct run_of_calls *kinds[MOST_MEMBERS];
	guint count = 0, first = list->len;
	uint64_t size = 0;
	bool are_same = true;

	for (guint i = list->len; i-- > 0 && list->len - i <= LOOK_BACK;) {
		const struct run_of_calls *run = run_at(list, i);
		guint kind = 0, turns;

		size += run->size;
		while (kind < count && !are_like(kinds[kind], run) &&
		       (run->function || kinds[kind]->function || kinds[kind]->shape != run->shape))
			kind++;
		if (kind == count && count == MOST_MEMBERS)
			break;
		if (kind == count) {
			kinds[count++] = run;
			continue;
		}
		are_same &= kinds[kind]->shape == run->shape;
		turns = (list->len - i) / count;
		if (turns >= 2 && (are_same ? count == 1 || size >= GROUP_SIZE
					    : turns >= UNLIKE_TURNS || size >= UNLIKE_SIZE))
			first = i;
	}
	return first;
}

/* A group that the run belongs to, with only a few others after it; or the length. */
static guint find_group(const GPtrArray *list, const struct run_of_calls *run)
{
	for (guint i = list->len; i-- > 0 && list->len - i <= MOST_STRAYS;) {
		struct run_of_calls *group = run_at(list, i);
		const struct run_of_calls *like = group->function ? NULL : find_like(group, run);
		bool is_long = like && like->calls >= UNLIKE_TURNS;

		if (like && (is_long || (i == list->len - 2 && like->shape == run->shape)))
			return i;
	}
	return list->len;
}

int64_t runs_append(GPtrArray *list, struct run_of_calls *run)
{
	int64_t growth = (int64_t)run->size;

	g_ptr_array_add(list, run);
	guint first = find_group(list, run);

	first = first < list->len ? first : find_repeats(list);
	return first < list->len ? growth + gather(list, first) : growth;
}

uint64_t runs_count_lines(const GPtrArray *list, uint64_t least_ns)
{
	uint64_t lines = 0;
	bool has_rest = false;

	for (guint i = 0; list && i < list->len; i++) {
		const struct run_of_calls *run = run_at(list, i);
		uint64_t inner =
			run->total_ns < least_ns ? 0 : runs_count_lines(run->inner, least_ns);

		has_rest |= run->total_ns < least_ns;
		lines += run->total_ns < least_ns ? 0 : inner + 1 + !!inner;
	}
	return lines ? lines + has_rest : 0;
}
