#include "tracer/catalog/outcomes.h"

#include "tracer/catalog/functions.h"
#include "tracer/catalog/markers.h"

static const struct plan *traced_plan(const struct routine *routine)
{
	return routine->plans[true][COVER_CALLS] ?: routine->plans[false][COVER_CALLS];
}

struct skips {
	const char *reason;
	struct routine *first;
	unsigned count;
};

static void count_skip(GArray *all, struct routine *routine)
{
	struct skips fresh = { routine->skip_reason, routine, 1 };

	for (guint i = 0; i < all->len; i++) {
		struct skips *skips = &g_array_index(all, struct skips, i);

		if (g_str_equal(skips->reason, fresh.reason)) {
			skips->count++;
			return;
		}
	}
	g_array_append_val(all, fresh);
}

static void count_overwritten(struct catalog *catalog, struct stats *stats)
{
	const struct routine *first = NULL;
	unsigned count = 0;

	for (guint i = 0; i < catalog->routines->len; i++) {
		const struct routine *routine = catalog->routines->pdata[i];

		if (routine->was_overwritten && !count++)
			first = routine;
	}
	g_autofree char *others = count > 1 ? g_strdup_printf(" and %u more", count - 1) : NULL;

	stats->partial += count;
	if (first)
		omissions_add(catalog->omissions,
			      "the program wrote over the probes in %s%s, so calls may be missing",
			      first->function->name, others ?: "");
}

void outcomes_add(const struct routine *routine, struct stats *stats)
{
	stats->skipped += routine->outcome == OUTCOME_SKIPPED;
	if (routine->outcome != OUTCOME_TRACED)
		return;
	stats->functions++;
	stats->jump_sites += traced_plan(routine)->jump_sites;
	stats->trap_sites += traced_plan(routine)->trap_sites;
}

void outcomes_count(struct catalog *catalog, struct stats *stats)
{
	g_autoptr(GArray) all = g_array_new(false, false, sizeof(struct skips));

	for (guint i = 0; i < catalog->routines->len; i++) {
		struct routine *routine = catalog->routines->pdata[i];

		if (routine->is_incidental && routine->match.level == MATCH_NO)
			continue;
		outcomes_add(routine, stats);
		if (routine->outcome == OUTCOME_SKIPPED)
			count_skip(all, routine);
	}
	stats->functions += catalog->discarded.functions;
	stats->skipped += catalog->discarded.skipped;
	stats->jump_sites += catalog->discarded.jump_sites;
	stats->trap_sites += catalog->discarded.trap_sites;
	count_overwritten(catalog, stats);
	markers_count(catalog, stats);
	FEATURES_CALL(&catalog->features, count, stats);
	for (guint i = 0; i < all->len; i++) {
		const struct skips *skips = &g_array_index(all, struct skips, i);
		g_autofree char *others =
			g_strdup_printf("; and %u more like it", skips->count - 1);

		omissions_add(catalog->omissions, "skipped %s, since %s%s",
			      functions_of(catalog, skips->first)->name, skips->reason,
			      skips->count > 1 ? others : "");
	}
}

GArray *outcomes_list(struct catalog *catalog)
{
	GArray *listings = g_array_new(false, false, sizeof(struct listing));

	for (guint i = 0; i < catalog->routines->len; i++) {
		struct routine *routine = catalog->routines->pdata[i];

		if (routine->outcome == OUTCOME_UNUSED)
			continue;
		struct listing listing = { functions_of(catalog, routine), PROBE_SKIP,
					   routine->skip_reason };

		if (routine->outcome == OUTCOME_TRACED) {
			listing.reason = plan_refusal_text(traced_plan(routine)->trap_reason);
			listing.probe = listing.reason ? PROBE_TRAP : PROBE_JUMP;
		}
		g_array_append_val(listings, listing);
	}
	FEATURES_CALL(&catalog->features, list, listings);
	return listings;
}
