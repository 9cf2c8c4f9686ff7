#include "cmd/options/settle_gate.h"

#include "tracer/base/error.h"

enum {
	TIME_FLOOR_NS = 5000000
};

static bool settle_diff(struct options *options, GError **error)
{
	struct limits *limits = &options->limits;
	bool has_time_limit = limits->time_percent >= 0;

	if (limits->time_floor_ns && !has_time_limit)
		return error_set(error, "--time-floor has no effect without --max-time");
	limits->time_floor_ns = limits->time_floor_ns ?: TIME_FLOOR_NS;
	if (options->is_markdown && options->view.json)
		return error_set(error, "--json does not apply to --format=markdown");
	if (options->grouping == BY_WORK && (limits->is_exact || has_time_limit))
		return error_set(error, "--exact and --max-time do not apply to --by work");
	if (limits->is_exact && limits->calls_floor)
		return error_set(error, "--min-calls does not apply to --exact");
	if (options->wants_first &&
	    (options->grouping || options->is_markdown || limits->is_exact || has_time_limit ||
	     limits->calls_percent >= 0 || limits->calls_floor))
		return error_set(error, "--first takes no limit, --by or --format");
	return true;
}

static bool keeps_only_some(const struct options *options)
{
	const struct filter_options *filter = &options->filter;

	return options->focus->len || options->features.query->kinds || filter->slower_ns ||
	       filter->slowest || filter->last || options->features.budget_percent;
}

/* What narrows the calls would leave the loops, which are counted for the whole run. */
static bool check_loops(const struct options *options, GError **error)
{
	if (options->probe_mode == PROBES_TRAP)
		return error_set(error,
				 "loops are counted only by jumps, so not under --probe=trap");
	if (keeps_only_some(options))
		return error_set(
			error,
			"loops are counted for the whole run, so not under -F, a condition, a span, a filter or --budget");
	return true;
}

bool settle_gate(struct options *options, GError **error)
{
	struct feature_options *features = &options->features;
	const struct view *format = options->format;
	unsigned counted = options->view.counted;

	if (options->command == COMMAND_DIFF)
		return settle_diff(options, error);
	if (counted && format && !format->shows_work)
		return error_set(error, "--count applies only to --format=paths and to record");
	if (counted && (features->is_own || features->inlined || features->sample_hz))
		return error_set(error, "--count does not go with --own, --inlined or --sample");
	if (counted & COUNTED_LOOPS && !check_loops(options, error))
		return false;
	if (counted & COUNTED_ALLOCATIONS && (features->query->kinds || features->budget_percent))
		return error_set(
			error, "allocations are not counted under a condition, a span or --budget");
	features->is_coverage = format && format->needs_functions;
	if (features->is_coverage &&
	    (keeps_only_some(options) || options->max_depth != UINT32_MAX || features->is_own))
		return error_set(
			error,
			"coverage needs every call, so not -F, -D, --own, a condition, a span, a filter or --budget");
	features->counted = counted;
	if (format ? format->needs_functions
		   : options->command == COMMAND_RECORD && features->lines)
		features->counted |= COUNTED_FUNCTIONS;
	features->only_counts_heap = !features->heap;
	features->heap |= !!(counted & COUNTED_ALLOCATIONS);
	if (counted & COUNTED_SYSCALLS && !features->syscalls) {
		features->syscalls = true;
		features->spells_syscalls &= features->locks || features->query->kinds;
	}
	return true;
}
