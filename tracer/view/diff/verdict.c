#include "tracer/view/diff/verdict.h"

#include <inttypes.h>

#include "tracer/base/error.h"
#include "tracer/base/text.h"
#include "tracer/view/diff/twins.h"

/* Says so if the run passed only by the allowance for chance. */
static void note_chance(struct verdict *verdict, const struct merged *merged,
			const struct side sides[2], const struct limits *limits)
{
	const char *source = sides[1].random_source ?: sides[0].random_source;
	struct limits strict = *limits;
	struct places places;

	if (verdict->places.findings->len || !verdict->places.allows_for_chance)
		return;
	strict.calls_percent = 100 * LEAST_RISE;
	places_judge(&places, merged, sides, &strict);
	g_autoptr(GArray) passed = places.findings;

	if (passed->len)
		g_ptr_array_add(
			verdict->notes,
			g_strdup_printf(
				"%u rise%s passed as chance, from %s; --max-calls=%g allows for none",
				passed->len, text_plural(passed->len),
				source ?: "the order of threads", strict.calls_percent));
}

static char *judge_end(const struct work *before, const struct work *after)
{
	if (after->signal && g_strcmp0(after->signal, before->signal))
		return g_strdup_printf("killed by %s%s%s", after->signal,
				       after->died_in ? " in " : "", after->died_in ?: "");
	return after->status && !before->status && !before->signal
		       ? g_strdup_printf("exited with %" PRIu64 ", and not 0", after->status)
		       : NULL;
}

static void add_notes(struct verdict *verdict, const struct merged *merged,
		      const struct side sides[2])
{
	const struct work *before = sides[0].work, *after = sides[1].work;
	uint64_t calls = verdict->places.totals[MEASURE_CALLS][0];
	GPtrArray *notes = verdict->notes;

	if (before->stats.counted != after->stats.counted || !(after->stats.counted & COUNTED_WORK))
		g_ptr_array_add(
			notes,
			g_strdup("only what both runs counted is compared; use --count=all"));
	if (sides_differ_in_compiler(sides))
		g_ptr_array_add(
			notes,
			g_strdup_printf(
				"the build was %s and is %s, so calls and loops fail only if they rise tenfold",
				before->stats.compilers, after->stats.compilers));
	if (!verdict->places.findings->len &&
	    rise_of(merged->excused) > MAX((double)calls * LEAST_RISE, LEAST_CALLS))
		g_ptr_array_add(
			notes,
			g_strdup_printf(
				"%.0f new calls are not counted, since they could have been inline before",
				rise_of(merged->excused)));
	if (after->stats.missed_loops || before->stats.missed_loops)
		g_ptr_array_add(notes, g_strdup_printf("%" PRIu64
						       " loop%s could not be counted, and %" PRIu64
						       " before",
						       after->stats.missed_loops,
						       text_plural(after->stats.missed_loops),
						       before->stats.missed_loops));
	if (sides[0].has_ignored_loops || sides[1].has_ignored_loops)
		g_ptr_array_add(
			notes,
			g_strdup("the loops of functions that ignored ones call too are left out"));
	if (after->paths->stripped)
		g_ptr_array_add(
			notes,
			g_strdup_printf(
				"%s has functions with no symbols, whose calls and loops are left out",
				after->paths->stripped));
}

static void compare(struct verdict *verdict, struct side sides[2], const struct limits *limits)
{
	g_autoptr(GPtrArray) renamed = twins_pair(sides);
	struct merged merged;

	for (guint i = 0; i < renamed->len; i++) {
		const struct member *member = renamed->pdata[i];

		g_array_append_vals(verdict->renames,
				    &(struct rename){ member->work.name, member->twin->work.name },
				    1);
	}
	merged_init(&merged, sides);
	places_judge(&verdict->places, &merged, sides, limits);
	note_chance(verdict, &merged, sides, limits);
	add_notes(verdict, &merged, sides);
	verdict->bad_end = judge_end(sides[0].work, sides[1].work);
	merged_clear(&merged);
}

bool verdict_reach(struct verdict *verdict, const struct work *const runs[2],
		   const struct limits *limits, int *faulty, GError **error)
{
	struct side sides[2];

	*verdict = (struct verdict){ .renames = g_array_new(false, false, sizeof(struct rename)),
				     .notes = g_ptr_array_new_with_free_func(g_free) };
	side_init(&sides[0], runs[0], limits);
	side_init(&sides[1], runs[1], limits);
	*faulty = !side_has_no_symbols(&sides[0]);
	bool is_fit =
		!side_has_no_symbols(&sides[*faulty]) ||
		error_set(error,
			  "%s has no symbols, so its work cannot be compared; do not strip it",
			  runs[*faulty]->paths->stripped);

	if (is_fit && sides[1].members->len == 1) {
		*faulty = 1;
		is_fit = error_set(error,
				   "no work is left to compare: all of it is ignored, or waiting");
	}
	if (is_fit)
		compare(verdict, sides, limits);
	side_clear(&sides[0]);
	side_clear(&sides[1]);
	return is_fit;
}

void verdict_clear(struct verdict *verdict)
{
	g_free(verdict->bad_end);
	g_clear_pointer(&verdict->places.findings, g_array_unref);
	g_array_unref(verdict->renames);
	g_ptr_array_unref(verdict->notes);
}
