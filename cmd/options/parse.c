#include "cmd/options/parse.h"

#include <getopt.h>

#include "cmd/options/flags.h"
#include "cmd/options/option_values.h"
#include "cmd/options/settle.h"
#include "tracer/base/error.h"
#include "tracer/runtime/runtimes.h"

enum {
	STRING_LEN = 32,
	SAMPLE_HZ = 1999, /* a prime, so as not to keep step with the program */
};

static const char *const command_names[] = {
	[COMMAND_TRACE] = "a live trace", [COMMAND_RECORD] = "record", [COMMAND_REPORT] = "report",
	[COMMAND_DIFF] = "diff",	  [COMMAND_LIST] = "list",
};

static const struct runtime *find_runtime(const char *name, GError **error)
{
	g_autoptr(GString) names = g_string_new(NULL);

	for (const struct runtime *const *runtime = runtimes_table; *runtime; runtime++)
		g_string_append_printf(names, "%s%s", names->len ? ", " : "", (*runtime)->name);
	return runtimes_table[option_values_one_of(name, names->str, error)];
}

static void add_pattern(struct options *options, const char *value, bool is_focus, GError **error)
{
	const char *pattern = query_add_pattern(options->features.query, value, is_focus, error);

	if (pattern && (*pattern || !*value))
		g_ptr_array_add(is_focus ? options->focus : options->patterns, (char *)pattern);
}

static void apply_source(struct options *options, int id, char *value, GError **error)
{
	options->has_no_cache |= id == OPTION_NO_CACHE;
	options->takes_descendants |= id == OPTION_CHILDREN;
	if (id == 'D')
		options->max_depth = option_values_count(value, error);
	else if (id == 'F' && *value == '!')
		error_set(error, "cannot exclude; use -e '%s'", value);
	else if (id == 'e' || id == 'F')
		add_pattern(options, value, id == 'F', error);
	else if (id == 'f' || id == OPTION_NO_FOLLOW)
		options->follows_children = id == 'f';
	else if (id == OPTION_PROGRAM && !*value)
		error_set(error, "needs a file's name or a glob");
	else if (id == OPTION_PROGRAM)
		g_ptr_array_add(options->programs, value);
	else if (id == 'p')
		option_values_pids(value, options->pids, error);
	else if (id == OPTION_DURATION)
		options->duration_ns = option_values_duration(value, error);
	else if (id == OPTION_BUDGET)
		options->features.budget_percent =
			option_values_percent(value, error) ?: G_MINDOUBLE;
	else if (id == OPTION_SAMPLE)
		options->features.sample_hz = value ? option_values_count(value, error) : SAMPLE_HZ;
	else if (id == OPTION_RUNTIME)
		options->features.runtime = find_runtime(value, error);
	else if (id == OPTION_PROBE)
		options->probe_mode = option_values_one_of(value, "auto, trap, jump", error);
}

static void apply_view(struct options *options, int id, const char *value, GError **error)
{
	options->wants_help |= id == 'h';
	options->wants_version |= id == 'V';
	options->wants_raw_times |= id == OPTION_RAW_TIMES;
	options->wants_stacks |= id == OPTION_STACKS;
	options->view.shows_gaps |= id == 'r';
	options->view.stamp = MIN(options->view.stamp + (id == 't'), STAMP_SINCE_1970);
	options->view.quiet |= id == 'q';
	options->view.json |= id == OPTION_JSON;
	options->view.has_sort |= id == OPTION_SORT;
	options->view.per_thread |= id == OPTION_PER_THREAD;
	if (id == OPTION_FORMAT && options->command == COMMAND_DIFF)
		options->is_markdown = option_values_one_of(value, "text, markdown", error);
	else if (id == OPTION_FORMAT && options->command == COMMAND_RECORD)
		options->features.only_heap = option_values_one_of(value, "trace, heap", error);
	else if (id == 'c' || id == OPTION_FORMAT)
		options->format = option_values_format(id == 'c' ? "summary" : value, error);
	else if (id == 'o')
		options->output = value;
	else if (id == OPTION_COLOR)
		options->color = option_values_one_of(value, "auto, always, never", error);
	else if (id == OPTION_NAMES)
		options->short_names =
			CHOICE_YES + option_values_one_of(value, "short, full", error);
	else if (id == OPTION_FOLD || id == OPTION_NO_FOLD)
		options->fold = id == OPTION_FOLD ? CHOICE_YES : CHOICE_NO;
	else if (id == OPTION_TOP)
		options->view.top =
			g_str_equal(value, "all") ? UINT32_MAX : option_values_count(value, error);
	else if (id == OPTION_SORT)
		options->view.sort = option_values_one_of(
			value,
			"self, total, calls, p50, p99, max, name, cpu, blocked, peak, leaked, unreachable, temporary",
			error);
}

static void apply_detail(struct options *options, int id, char *value, GError **error)
{
	options->features.arguments |= id == OPTION_ARGS || id == OPTION_SIGNATURE;
	options->ignores_string_limit |= id == 's';
	options->features.stacks |= id == 'k';
	options->features.syscalls |= id == OPTION_SYSCALLS;
	options->features.waits |= id == OPTION_WAITS;
	options->features.inlined |= id == OPTION_INLINED;
	options->features.is_own |= id == OPTION_OWN;
	options->features.lines |= id == OPTION_LINES;
	if (id == 's')
		options->features.max_string =
			g_str_equal(value, "0") ? 0 : option_values_count(value, error);
	else if (id == OPTION_SIGNATURE)
		g_ptr_array_add(options->features.signatures, value);
	else if (id == OPTION_GROUP)
		query_add_group(options->features.query, value, error);
	else if (id == OPTION_SPAN)
		query_add_span(options->features.query, value, error);
	else if (id == OPTION_SLOWER)
		options->filter.slower_ns = option_values_duration(value, error);
	else if (id == OPTION_SLOWEST)
		options->filter.slowest = option_values_count(value, error);
	else if (id == OPTION_LAST)
		options->filter.last = option_values_count(value, error);
}

static void apply_heap(struct options *options, int id, char *value, GError **error)
{
	struct heap_limits *limits = &options->heap_limits;
	uint64_t *limit = id == OPTION_MAX_LEAK		 ? &limits->leaked_bytes
			  : id == OPTION_MAX_PEAK	 ? &limits->peak_bytes
			  : id == OPTION_MAX_UNREACHABLE ? &limits->unreachable_bytes
							 : NULL;

	options->features.heap |= id == OPTION_HEAP || limit;
	if (limit)
		*limit = option_values_bytes(value, error);
	else if (id == OPTION_ALLOCATOR)
		g_ptr_array_add(options->features.allocators, value);
	else if (id == OPTION_DEALLOCATOR)
		g_ptr_array_add(options->features.deallocators, value);
}

static void apply_exploring(struct options *options, int id, const char *value, GError **error)
{
	options->serves |= id == OPTION_SERVE;
	options->watches |= id == OPTION_WATCH;
	if (id == OPTION_FROM || id == OPTION_TO)
		*(id == OPTION_FROM ? &options->from : &options->to) =
			option_values_bound(value, error);
	else if (id == OPTION_TID)
		option_values_pids(value, options->tids, error);
	else if (id == OPTION_INTERVAL)
		options->view.interval_ns = option_values_duration(value, error);
	else if (id == OPTION_SERVE && value && !g_str_equal(value, "0"))
		options->port = option_values_count(value, error);
}

static void apply_limit(struct options *options, int id, char *value, GError **error)
{
	options->limits.is_exact |= id == OPTION_EXACT;
	options->wants_first |= id == OPTION_FIRST;
	if (id == OPTION_BY && options->command == COMMAND_DIFF)
		options->grouping = option_values_one_of(value, "path, function, work", error);
	else if (id == OPTION_BY)
		options->reshape.by = option_values_one_of(value, "function, module, file", error);
	else if (id == OPTION_MAX_CALLS)
		options->limits.calls_percent = option_values_percent(value, error);
	else if (id == OPTION_MIN_CALLS)
		options->limits.calls_floor =
			g_str_equal(value, "0") ? 0 : option_values_count(value, error);
	else if (id == OPTION_IGNORE)
		g_ptr_array_add(options->limits.ignored, value);
	else if (id == OPTION_COUNT)
		options->view.counted |= option_values_counted(value, error);
	else if (id == OPTION_MAX_TIME)
		options->limits.time_percent = option_values_percent(value, error);
	else if (id == OPTION_TIME_FLOOR)
		options->limits.time_floor_ns = option_values_duration(value, error);
}

/* `result` is getopt's, and `word` is the last that it has finished with. */
static bool apply(struct options *options, int result, const char *word, GError **error)
{
	bool is_refused = result == '?' || result == ':';
	const struct flag *flag = flags_find(is_refused ? optopt : result);

	if (!flag)
		return optopt ? error_set(error, "unknown option '-%c'; see ctrace --help", optopt)
			      : error_set(error, "unknown option '%s'; see ctrace --help", word);
	if (is_refused)
		return error_set(error, "%s %s value", flag->name,
				 result == ':' ? "needs a" : "takes no");
	if (!(flag->commands & 1 << options->command))
		return error_set(error, "%s does not apply to %s", flag->name,
				 command_names[options->command]);
	if (!settle_check_built(options, flag->name, flag->feature, error))
		return false;
	if (!(flag->commands & STACKS))
		options->tracing_flag = options->tracing_flag ?: flag->name;
	apply_source(options, flag->id, optarg, error);
	apply_view(options, flag->id, optarg, error);
	apply_detail(options, flag->id, optarg, error);
	apply_heap(options, flag->id, optarg, error);
	apply_exploring(options, flag->id, optarg, error);
	apply_limit(options, flag->id, optarg, error);
	g_prefix_error(error, "%s ", flag->name);
	return !*error;
}

static bool read_flags(struct options *options, int argc, char **argv, GError **error)
{
	/* + stops at a command, which has options of its own; : sets a missing value apart. */
	g_autoptr(GString) letters = g_string_new(LIVE & 1 << options->command ? "+:" : ":");
	g_autoptr(GStringChunk) strings = g_string_chunk_new(1024);
	g_autoptr(GArray) words = flags_describe(letters, strings);

	for (int result; (result = getopt_long(argc, argv, letters->str,
					       (const struct option *)words->data, NULL)) != -1;)
		if (!apply(options, result, argv[optind - 1], error))
			return false;
	options->arguments = argv + optind;
	return true;
}

static bool check_arguments(const struct options *options, GError **error)
{
	const char *what = options->command == COMMAND_LIST ? "program" : "command";
	guint count = g_strv_length(options->arguments);

	if (options->command == COMMAND_DIFF)
		return count == 2 || error_set(error, "diff takes two files, OLD and NEW");
	if (count > 1 && !(LIVE & 1 << options->command))
		return error_set(error, "%s takes one %s, but '%s' follows it",
				 command_names[options->command],
				 options->command == COMMAND_LIST ? what : "file",
				 options->arguments[1]);
	if (count && options->pids->len)
		return error_set(error, "give either a %s or -p PID, not both", what);
	return count || options->pids->len || options->command == COMMAND_REPORT ||
	       error_set(error, "no %s or -p PID was given; see ctrace --help", what);
}

bool options_parse(struct options *options, int argc, char **argv, GError **error)
{
	*options = (struct options){
		.pids = g_array_new(false, false, sizeof(int)),
		.tids = g_array_new(false, false, sizeof(int)),
		.patterns = g_ptr_array_new_null_terminated(1, NULL, true),
		.focus = g_ptr_array_new_null_terminated(1, NULL, true),
		.span_patterns = g_ptr_array_new_null_terminated(1, NULL, true),
		.programs = g_ptr_array_new_null_terminated(1, NULL, true),
		.features.signatures = g_ptr_array_new(),
		.features.allocators = g_ptr_array_new(),
		.features.deallocators = g_ptr_array_new(),
		.features.query = query_new(),
		.features.max_string = STRING_LEN,
		.heap_limits = { .leaked_bytes = UINT64_MAX,
				 .peak_bytes = UINT64_MAX,
				 .unreachable_bytes = UINT64_MAX },
		.max_depth = UINT32_MAX,
		.follows_children = true,
		.limits = { .calls_percent = -1, .time_percent = -1, .ignored = g_ptr_array_new() },
	};
	for (enum command command = COMMAND_RECORD; argc > 1 && command <= COMMAND_LIST; command++)
		if (g_str_equal(argv[1], command_names[command]))
			options->command = command;
	int skipped = options->command != COMMAND_TRACE;

	if (!read_flags(options, argc - skipped, argv + skipped, error))
		return false;
	return options->wants_help || options->wants_version ||
	       (check_arguments(options, error) && settle_options(options, error));
}

void options_clear(struct options *options)
{
	g_array_unref(options->pids);
	g_array_unref(options->tids);
	g_ptr_array_unref(options->patterns);
	g_ptr_array_unref(options->focus);
	g_ptr_array_unref(options->span_patterns);
	g_ptr_array_unref(options->programs);
	g_ptr_array_unref(options->features.signatures);
	g_ptr_array_unref(options->limits.ignored);
	g_ptr_array_unref(options->features.allocators);
	g_ptr_array_unref(options->features.deallocators);
	query_free(options->features.query);
}
