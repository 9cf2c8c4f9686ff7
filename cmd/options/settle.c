#include "cmd/options/settle.h"

#include "cmd/features.h"
#include "cmd/options/option_values.h"
#include "cmd/options/settle_gate.h"
#include "tracer/base/error.h"

enum {
	MAX_STRING_LEN = 1 << 16,
	MAX_SAMPLE_HZ = 20000,
};

/* A recording is shown with no help from the feature that made it. */
bool settle_check_built(const struct options *options, const char *what, const char *feature,
			GError **error)
{
	return !feature || options->command == COMMAND_REPORT || features_include(feature) ||
	       error_set(error, "%s needs the %s feature, which this build of ctrace lacks", what,
			 feature);
}

/* Before the format is settled, since two of these choose it. */
static bool choose_exploring(struct options *options, GError **error)
{
	const char *given = options->serves ? "--serve" : "--watch";

	if ((options->serves || options->watches) && (options->output || options->view.json))
		return error_set(error, "%s writes nothing, so -o and --json do not apply", given);
	if (options->format &&
	    (options->serves ||
	     (options->watches && !g_str_equal(options->format->name, "summary"))))
		return error_set(error, "%s takes no --format", given);
	if (options->serves || options->watches)
		options->format = option_values_format(options->serves ? "trace" : "summary", NULL);
	if (options->port > UINT16_MAX)
		return error_set(error, "--serve takes a port of at most %d", UINT16_MAX);
	if (options->from.kind && options->from.kind == options->to.kind &&
	    options->from.kind != BOUND_OF_DAY && options->from.ns > options->to.ns)
		return error_set(error, "--to comes before --from");
	return !options->watches || options->pids->len ||
	       error_set(error,
			 "--watch needs -p PID, since a started program would share its terminal");
}

static bool settle_exploring(struct options *options, GError **error)
{
	const struct view_options *view = &options->view;
	const struct heap_limits *limits = &options->heap_limits;

	if (options->command == COMMAND_TRACE && g_str_equal(options->format->name, "trace"))
		return error_set(
			error,
			"--format=trace is for report; to keep a live trace, use ctrace record");
	if (options->tids->len && options->features.heap)
		return error_set(error, "--tid does not apply to the heap, which threads share");
	if (options->watches &&
	    (view->per_thread || view->has_groups || view->top || view->sort > SORT_MAX ||
	     options->features.waits || options->filter.slowest || options->filter.last))
		return error_set(
			error,
			"--watch has no --per-thread, --group, --top, --waits, --slowest or --last, and sorts only by its columns");
	if (!view->interval_ns)
		return true;
	if (!g_str_equal(options->format->name, "summary") &&
	    !g_str_equal(options->format->name, "heap"))
		return error_set(error, "--interval applies only to the summary and the heap");
	return (!view->per_thread && !heap_limits_are_set(limits)) ||
	       error_set(error, "--interval does not go with --per-thread, or a limit on the heap");
}

/* A program's own allocators are for the heap, unless allocations are only counted. */
static bool choose_heap(struct options *options, GError **error)
{
	struct feature_options *features = &options->features;

	features->heap |= features->only_heap;
	bool is_shown = features->heap || (options->format && options->format->needs_heap);

	if (features->allocators->len || features->deallocators->len)
		is_shown = features->heap |= !(options->view.counted & COUNTED_ALLOCATIONS);
	return options->view.sort < SORT_PEAK || is_shown ||
	       error_set(error, "that --sort needs --heap");
}

static bool settle_format(struct options *options, GError **error)
{
	bool wants_details = options->features.arguments || options->features.stacks;

	if (options->command == COMMAND_RECORD && !options->output)
		options->output = DEFAULT_TRACE_FILE;
	if (options->features.only_heap &&
	    (wants_details || options->features.waits || options->view.counted))
		return error_set(
			error,
			"record --format=heap keeps no calls, so --args, -k, --waits and --count do not apply");
	if (options->command != COMMAND_TRACE && options->command != COMMAND_REPORT)
		return true;
	if (!options->format &&
	    (query_has(options->features.query, RULE_GROUP) || options->reshape.by))
		options->format = option_values_format("summary", NULL);
	if (!options->format && options->features.heap)
		options->format = option_values_format("heap", NULL);
	if (!options->format && options->view.interval_ns)
		options->format = option_values_format("summary", NULL);
	if (!options->format)
		options->format = option_values_format(options->command == COMMAND_TRACE &&
								       !options->features.sample_hz
							       ? "tree"
							       : "summary",
						       NULL);
	options->ignores_details = wants_details && !options->format->shows_details;
	options->view.heap = options->features.heap |= options->format->needs_heap;
	options->features.only_heap = options->features.heap;
	options->features.arguments &= options->format->shows_details;
	options->features.stacks &= options->format->shows_details;
	if (options->format->needs_heap &&
	    !settle_check_built(options, "that format", "heap", error))
		return false;
	if (options->view.top && !options->format->has_top)
		return error_set(error, "--top does not apply to --format=%s",
				 options->format->name);
	if (options->features.heap && !options->format->can_show_heap)
		return error_set(error, "--heap does not apply to --format=%s",
				 options->format->name);
	if (options->format->can_sort && options->features.heap && options->view.sort >= SORT_P50 &&
	    options->view.sort <= SORT_MAX)
		return error_set(
			error,
			"the heap has no times; --sort it by total, calls, peak, leaked, unreachable, temporary or name");
	return !options->view.json || options->format->has_json ||
	       error_set(error, "--json does not apply to --format=%s", options->format->name);
}

/* What a profile of counts and samples cannot do, since it sees no single call. */
static const char *find_need_for_calls(const struct options *options)
{
	const struct feature_options *features = &options->features;
	const struct {
		bool is_given;
		const char *name;
	} needs[] = {
		{ options->focus->len, "-F" },
		{ options->max_depth != UINT32_MAX, "-D" },
		{ features->arguments, "--args" },
		{ features->query->kinds, "a condition, a group or a span" },
		{ features->stacks, "-k" },
		{ features->heap, "--heap" },
		{ features->syscalls, "--syscalls" },
		{ features->waits, "--waits" },
		{ features->budget_percent > 0, "--budget" },
		{ options->filter.slower_ns, "--slower" },
		{ options->filter.slowest, "--slowest" },
		{ options->filter.last, "--last" },
		{ options->wants_raw_times, "--raw-times" },
		{ options->from.kind || options->to.kind, "a window of time" },
		{ options->view.interval_ns, "--interval" },
		{ options->watches, "--watch" },
		{ options->serves, "the viewer" },
		{ options->view.sort >= SORT_P50 && options->view.sort <= SORT_MAX, "that --sort" },
		{ options->format && !options->format->can_show_samples, "that --format" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(needs); i++)
		if (needs[i].is_given)
			return needs[i].name;
	return NULL;
}

static bool settle_sampling(struct options *options, GError **error)
{
	options->needs_calls = find_need_for_calls(options);
	if (options->features.sample_hz > MAX_SAMPLE_HZ)
		return error_set(error, "--sample takes at most %d a second", MAX_SAMPLE_HZ);
	return !options->features.sample_hz || !options->needs_calls ||
	       error_set(error, "--sample only counts calls, and %s needs to see each one",
			 options->needs_calls);
}

static bool settle_filters(struct options *options, GError **error)
{
	struct filter_options *filter = &options->filter;

	filter->judges_roots = options->focus->len || options->span.holds_calls;
	filter->wants_raw_times = options->wants_raw_times;
	options->features.copies_only_in_focus =
		options->focus->len && !(options->features.query->kinds & ~(1U << RULE_FOCUS)) &&
		(filter->slower_ns || filter->slowest);
	if (filter->slowest && !filter->judges_roots)
		return error_set(error,
				 "--slowest needs -F or --span, to say whose calls to compare");
	if (options->features.max_string > MAX_STRING_LEN)
		return error_set(error, "-s takes at most %d", MAX_STRING_LEN);
	if (options->features.only_heap && (filter->slower_ns || filter->slowest || filter->last))
		return error_set(error, "--slower, --slowest and --last do not apply to the heap");
	if (options->features.heap && options->features.budget_percent)
		return error_set(
			error,
			"--heap cannot keep to a --budget, since it must see every allocation");
	return true;
}

static bool names_syscalls(const GPtrArray *patterns)
{
	for (guint i = 0; i < patterns->len; i++)
		if (g_str_has_prefix(patterns->pdata[i], "syscall:"))
			return true;
	return false;
}

static bool settle_waiting(struct options *options, GError **error)
{
	struct feature_options *features = &options->features;
	const struct view *format = options->format;
	bool has_syscalls = features->syscalls || names_syscalls(options->patterns) ||
			    names_syscalls(options->focus) ||
			    names_syscalls(options->span_patterns);

	features->has_syscall_focus = names_syscalls(options->focus);
	features->locks = format ? format->needs_locks : has_syscalls;
	features->spells_syscalls =
		!format || format->shows_details || format->needs_locks || features->query->kinds;
	options->ignores_string_limit &= !features->arguments && !features->query->kinds &&
					 !(has_syscalls && features->spells_syscalls);
	options->ignores_waits =
		features->waits && format && (!format->shows_waits || features->only_heap);
	features->waits &= !options->ignores_waits;
	if (format && format->needs_locks && options->max_depth != UINT32_MAX)
		return error_set(error, "-D would hide the waits for locks");
	if (features->syscalls && features->only_heap)
		return error_set(error, "--syscalls does not apply to the heap");
	if (sort_needs_waits(options->view.sort) && format && format->can_sort &&
	    (!format->shows_waits || (!features->waits && options->command != COMMAND_REPORT)))
		return error_set(error, "that --sort needs --waits, and the summary");
	return !format || !format->needs_locks ||
	       settle_check_built(options, "that format", "syscalls", error);
}

static bool selects_any(const GPtrArray *patterns)
{
	for (guint i = 0; i < patterns->len; i++)
		if (*(const char *)patterns->pdata[i] != '!')
			return true;
	return false;
}

/* Its ends are selected as by -e. To show what a slow one did, all else stays selected, as under
 * -F. */
static void settle_span(struct options *options)
{
	const struct query *query = options->features.query;
	bool had_patterns = selects_any(options->patterns), are_functions = true;

	options->span.holds_calls = options->filter.slower_ns || options->filter.slowest;
	/* As text, spans that overlap are easier to read one after the other. */
	options->filter.ignores_order = options->span.holds_calls && !options->view.json &&
					!options->filter.last && options->format &&
					options->format->is_tree;
	options->span.keeps_order =
		!options->filter.ignores_order &&
		(!options->format || options->format->is_streamed || options->filter.last);
	for (guint i = 0; i < query->rules->len; i++) {
		struct rule *rule = query_rule(query, i);

		if (rule->kind < RULE_START)
			continue;
		g_ptr_array_add(options->span_patterns, rule->glob);
		are_functions &= !g_str_has_prefix(rule->glob, "usdt:") &&
				 !g_str_has_prefix(rule->glob, "syscall:");
	}
	options->span_keeps_default =
		!had_patterns &&
		((options->span.holds_calls && are_functions) || options->focus->len);
	options->span.hides_ends = !had_patterns && !options->span_keeps_default;
}

static bool settle_query(struct options *options, GError **error)
{
	struct feature_options *features = &options->features;
	const struct query *query = features->query;

	features->is_attached = options->pids->len;
	features->has_focus = options->focus->len;
	features->needs_raw_values =
		features->arguments && (options->view.json || options->command == COMMAND_RECORD);
	options->view.has_groups = query_has(query, RULE_GROUP);
	if (query->span.name)
		settle_span(options);
	if (query->kinds && features->heap)
		return error_set(error, "conditions, --group and --span do not apply to the heap");
	if (options->view.has_groups && !g_str_equal(options->format->name, "summary"))
		return error_set(error, "--group applies only to the summary, which -c gives");
	return !query->kinds || settle_check_built(options, "a condition", "values", error);
}

static bool settle_reading(struct options *options, GError **error)
{
	struct feature_options *features = &options->features;
	const struct view *format = options->format;
	bool shows_calls = !features->heap && (!format || format->shows_details);

	if (features->heap && (features->is_own || features->inlined))
		return error_set(error, "--own and --inlined do not apply to the heap");
	if (options->reshape.by &&
	    (!g_str_equal(format->name, "summary") || options->view.has_groups))
		return error_set(error, "--by applies only to the summary, with no --group");
	if (options->reshape.by)
		options->view.rows_are = options->reshape.by == ROWS_BY_MODULE ? "module" : "file";
	options->reshape.is_own = features->is_own;
	/* What the user's inlined functions call would otherwise seem to be a library's doing. */
	features->inlined |= features->is_own && options->command != COMMAND_REPORT;
	features->call_lines = features->lines && shows_calls;
	features->lines |= options->reshape.by == ROWS_BY_FILE;
	features->wants_raw_times = options->wants_raw_times;
	return true;
}

static bool check_stacks(const struct options *options, GError **error)
{
	if (options->tracing_flag)
		return error_set(error, "%s does not apply to --stacks", options->tracing_flag);
	return options->pids->len || error_set(error, "--stacks needs -p PID");
}

bool settle_options(struct options *options, GError **error)
{
	if (options->wants_stacks) {
		options->ignores_string_limit = false;
		return check_stacks(options, error);
	}
	return choose_exploring(options, error) && choose_heap(options, error) &&
	       settle_sampling(options, error) && settle_format(options, error) &&
	       settle_exploring(options, error) && settle_query(options, error) &&
	       settle_waiting(options, error) && settle_reading(options, error) &&
	       settle_filters(options, error) && settle_gate(options, error);
}
